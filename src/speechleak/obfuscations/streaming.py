"""Filters over a stream of samples, with the same output however the stream is cut."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from speechleak.audio import spectra
from speechleak.audio.files import CHUNK
from speechleak.audio.releases import RATE_HZ, Array, Waveform
from speechleak.obfuscations.method import samples_of


class Counted:
    """Chunks that count their samples as they pass, so that a filter can end where its input did."""

    def __init__(self, chunks: Iterable[Array]) -> None:
        self.chunks, self.count = chunks, 0

    def __iter__(self) -> Iterator[Array]:
        for chunk in self.chunks:
            self.count += len(chunk)
            yield chunk


def overlapping(
    chunks: Iterable[Array], size: int, hop: int, before: int, after: int, at_once: int = CHUNK
) -> Iterator[Array]:
    """Pieces that hold, between them, each window of `size` samples every `hop` exactly once.

    `before` and `after` zeros surround the stream. Pieces begin about `at_once` samples apart, wherever the
    chunks do, so that a filter's rounding cannot depend on those.
    """
    stride = max(1, at_once // hop) * hop
    length = stride - hop + size
    waiting: Array | None = None
    for chunk in chunks:
        for start in range(0, len(chunk), CHUNK):
            part = chunk[start : start + CHUNK]
            waiting = part if waiting is None else np.concatenate([waiting, part])
            while before + len(waiting) >= length:
                if before:  # Not sooner, so that a short clip is copied only once.
                    waiting, before = spectra.pad(waiting, before, 0), 0
                yield waiting[:length]
                waiting = waiting[stride:]
    if waiting is not None and before + len(waiting) + after >= size:
        yield spectra.pad(waiting, before, after)


def resampled(chunks: Iterator[Waveform], rate_hz: int) -> Iterator[Array]:
    """The samples at another rate, by soxr."""
    first, pieces = samples_of(chunks)
    return pieces if first.rate_hz == rate_hz else _by_soxr(first, pieces, rate_hz)


def _by_soxr(first: Waveform, pieces: Iterator[Array], rate_hz: int) -> Iterator[Array]:
    resampler = soxr.ResampleStream(first.rate_hz, rate_hz, first.samples[0].size)
    yield from map(resampler.resample_chunk, pieces)
    yield resampler.resample_chunk(first.samples[:0], last=True)


def spectrum_pieces(chunks: Iterator[Waveform], step: int) -> Iterator[Array]:
    """The paper's spectrogram as `squared_parts`, in pieces that end with one of frames 0, step, 2·step, …"""
    size, hop, half = spectra.WINDOW + (step - 1) * spectra.HOP, step * spectra.HOP, spectra.WINDOW // 2
    at_once, first = spectra.FRAMES_AT_ONCE * spectra.HOP, step - 1
    for piece in overlapping(resampled(chunks, RATE_HZ), size, hop, size - half, half, at_once):
        frames = spectra.sliding(piece, spectra.WINDOW, spectra.HOP)
        yield spectra.squared_parts(frames[first : len(frames) - len(frames) % step])
        first = 0

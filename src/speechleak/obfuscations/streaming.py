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


def overlapping(chunks: Iterable[Array], size: int, hop: int, before: int, after: int) -> Iterator[Array]:
    """Pieces that hold, between them, each window of `size` samples every `hop` exactly once.

    `before` and `after` zeros surround the stream.
    """
    waiting: Array | None = None
    for chunk in chunks:
        for start in range(0, len(chunk), CHUNK):
            piece = chunk[start : start + CHUNK]
            if waiting is None:
                waiting = np.zeros((before, *piece.shape[1:]), piece.dtype)
            elif (windows := (len(waiting) - size) // hop + 1) > 0:
                yield waiting[: (windows - 1) * hop + size]
                waiting = waiting[windows * hop :]
            waiting = np.concatenate([waiting, piece])
    if waiting is not None and len(waiting) + after >= size:
        yield spectra.pad(waiting, 0, after)


def resampled(chunks: Iterator[Waveform], rate_hz: int) -> Iterator[Array]:
    """The samples at another rate, by soxr."""
    first, pieces = samples_of(chunks)
    if first.rate_hz == rate_hz:
        yield from pieces
        return
    resampler = soxr.ResampleStream(first.rate_hz, rate_hz, first.samples[0].size)
    yield from map(resampler.resample_chunk, pieces)
    yield resampler.resample_chunk(first.samples[:0], last=True)


def spectrogram_blocks(chunks: Iterator[Waveform], step: int) -> Iterator[Array]:
    """The paper's spectrogram as blocks × step × bins. The blocks end with frames 0, step, 2·step, …"""
    size, hop, half = spectra.WINDOW + (step - 1) * spectra.HOP, step * spectra.HOP, spectra.WINDOW // 2
    for number, piece in enumerate(overlapping(resampled(chunks, RATE_HZ), size, hop, size - half, half)):
        frames = spectra.sliding(piece, spectra.WINDOW, spectra.HOP)
        power = spectra.frame_power(frames[: len(frames) - len(frames) % step])
        if not number:
            power[: step - 1] = 0  # Frames before the first one do not exist.
        yield power.reshape(-1, step, *power.shape[1:])

"""Filters over a stream of samples, with the same output however the stream is cut."""

from collections.abc import Iterable, Iterator

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import CHUNK, RATE_HZ, Array, Waveform
from speechleak.audio.resampling import resampled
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


def spectrum_pieces(chunks: Iterator[Waveform], step: int) -> Iterator[Array]:
    """The paper's spectrogram as `squared_parts`, in pieces that end with one of frames 0, step, 2·step, …"""
    size, hop, half = spectra.WINDOW + (step - 1) * spectra.HOP, step * spectra.HOP, spectra.WINDOW // 2
    at_once, first = spectra.FRAMES_AT_ONCE * spectra.HOP, step - 1
    for piece in overlapping(
        samples_of(resampled(chunks, RATE_HZ))[1], size, hop, size - half, half, at_once
    ):
        frames = spectra.sliding(piece, spectra.WINDOW, spectra.HOP)
        yield spectra.squared_parts(frames[first : len(frames) - len(frames) % step])
        first = 0

"""Temporal smoothing with subsampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speechleak.audio.releases import Array, Release, Spectrogram, Waveform
from speechleak.audio.spectra import FRAME_RATE_HZ
from speechleak.obfuscations.method import Context, Method, check_milliseconds
from speechleak.obfuscations.streaming import spectrogram_blocks

_HOP_MS = 1000 / FRAME_RATE_HZ


@dataclass(frozen=True)
class Smooth(Method):
    """`Y[t] = a·Y[t−1] + (1−a)·P[t]` with `a = exp(−1/s)` and `s = τ / hop`; frames 0, s, 2s, … are kept.

    From the code of Pohlhausen et al. (ol-MEGA/ppca). Only the kept frames are ever computed here.
    """

    tau_ms: float

    name = "smooth"
    gives_audio = False
    keeps_time = True
    always_changes = True

    def __post_init__(self) -> None:
        check_milliseconds(self.tau_ms, _HOP_MS)

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        step, a = round(self.tau_ms / _HOP_MS), math.exp(-_HOP_MS / self.tau_ms)
        weights, memory = ((1 - a) * a ** np.arange(step)[::-1]).astype(np.float32), a**step
        previous: Array | float = 0.0
        for blocks in spectrogram_blocks(chunks, step):
            kept = np.einsum("s,bs...->b...", weights, blocks)
            for frame in kept:
                frame += memory * previous
                previous = frame
            yield Spectrogram(kept, FRAME_RATE_HZ / step, memory)

"""Temporal smoothing with subsampling."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from speechleak.audio.releases import Array, Release, Spectrogram, Waveform
from speechleak.audio.spectra import FRAME_RATE_HZ, FRAMES_AT_ONCE, paired
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, check_milliseconds
from speechleak.obfuscations.spectral import SpectralMethod
from speechleak.obfuscations.streaming import spectrum_pieces

_HOP_MS = 1000 / FRAME_RATE_HZ


@dataclass(frozen=True)
class Smooth(SpectralMethod):
    """`Y[t] = a·Y[t−1] + (1−a)·P[t]` with `a = exp(−1/s)` and `s = τ / hop`; frames 0, s, 2s, … are kept.

    From the code of Pohlhausen et al. (ol-MEGA/ppca). Only the kept frames are ever computed here.
    """

    tau_ms: float

    name = "smooth"

    def __post_init__(self) -> None:
        check_milliseconds(self.tau_ms, _HOP_MS)

    def explain(self) -> str:
        return (
            f"averages the strength of each frequency over {self.tau_ms:g} milliseconds, and keeps only that"
        )

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        weights, memory, decay = _recursion(self.tau_ms)
        step, previous = len(weights), None
        for parts in spectrum_pieces(chunks, step):
            alone = len(parts) % step  # Frame 0 has no block before it.
            fresh = weights @ parts[alone:].reshape(-1, step, parts[0].size)
            if alone:
                fresh = np.concatenate([weights[-1] * parts[:1].reshape(1, -1), fresh])
            elif previous is not None:
                fresh[0] += memory * previous
            kept = decay[: len(fresh), : len(fresh)].dot(fresh)
            previous = kept[-1]
            yield Spectrogram(paired(kept.reshape(-1, *parts.shape[1:])), FRAME_RATE_HZ / step, memory)

    def of_spectrogram(self, pieces: Iterator[Spectrogram], context: Context) -> Iterator[Release]:
        from scipy.signal import lfilter  # Slow to import.

        state, position = None, 0
        for piece in pieces:
            if piece.rate_hz != FRAME_RATE_HZ or piece.memory:
                raise SpeechleakError("This spectrogram is smoothed already. Smooth it once, for longer.")
            step, a = round(self.tau_ms / _HOP_MS), math.exp(-_HOP_MS / self.tau_ms)
            state = np.zeros_like(piece.power[:1]) if state is None else state
            smoothed, state = lfilter([1 - a], [1, -a], piece.power, axis=0, zi=state)
            yield Spectrogram(
                smoothed[-position % step :: step].astype(np.float32), FRAME_RATE_HZ / step, a**step
            )
            position += len(smoothed)


@lru_cache(maxsize=16)
def _recursion(tau_ms: float) -> tuple[Array, float, Array]:
    """A block's weights, the share of it that the next block holds, and the shares in all later ones."""
    step, a = round(tau_ms / _HOP_MS), math.exp(-_HOP_MS / tau_ms)
    blocks = np.arange(FRAMES_AT_ONCE // step + 3)
    decay = np.tril((a**step) ** np.abs(blocks[:, None] - blocks))
    decay[decay < 1e-30] = 0  # Processors are slow at numbers that near zero.
    return ((1 - a) * a ** np.arange(step)[::-1]).astype(np.float32), a**step, decay.astype(np.float32)

"""Resampling to a rate far below that of speech."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.levels import in_16_bits
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform
from speechleak.audio.resampling import resampled
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method, samples_of
from speechleak.obfuscations.streaming import Counted, overlapping

LOWEST_HZ = 100
_ZERO_CROSSINGS = 6
_ROLL_OFF = 0.99
_LARGEST_KERNEL = 2**24


@dataclass(frozen=True)
class Resample(Method):
    """`steep` is soxr's filter, `hann` is torchaudio's default, and `none` lets everything alias."""

    rate_hz: int
    filter: Literal["steep", "hann", "none"] = "steep"

    name = "resample"
    keeps_time = True
    always_changes = True
    needs_range = True

    def __post_init__(self) -> None:
        if self.rate_hz < LOWEST_HZ:
            guess = (
                f" Did you mean {self.rate_hz * 100} or {self.rate_hz * 1000}?" if self.rate_hz > 0 else ""
            )
            raise SpeechleakError(f"The rate is in hertz, and {self.rate_hz} Hz is under {LOWEST_HZ}.{guess}")

    def explain(self) -> str:
        return (
            f"keeps {self.rate_hz:,} samples a second, which hold only tones below {self.rate_hz / 2:,g} "
            "hertz"
        )

    def works_at(self, rate_hz: int) -> bool:
        # Without a filter, what lies above 8 kHz would fold into the release.
        return self.filter != "none" or rate_hz <= RATE_HZ or self.rate_hz >= RATE_HZ

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first = next(chunks)
        chunks = itertools.chain([first], chunks)
        if self.rate_hz < first.rate_hz:
            for samples in self.unrounded(chunks):
                yield Waveform(in_16_bits(samples), self.rate_hz)
        elif context.must_change:
            raise SpeechleakError(
                f"{self.rate_hz} Hz is not below its rate of {first.rate_hz} Hz, so nothing is hidden."
            )
        else:
            yield from chunks

    def unrounded(self, chunks: Iterator[Waveform]) -> Iterator[Array]:
        return (
            samples_of(resampled(chunks, self.rate_hz))[1]
            if self.filter == "steep"
            else self._polyphase(chunks)
        )

    def _polyphase(self, chunks: Iterator[Waveform]) -> Iterator[Array]:
        first, pieces = samples_of(chunks)
        common = math.gcd(first.rate_hz, self.rate_hz)
        down, up = first.rate_hz // common, self.rate_hz // common
        kernel = _kernel(down, up, self.filter)
        rows = len(kernel) // up
        reach = rows // 2 * down
        source, given = Counted(pieces), 0
        for piece in overlapping(source, rows * down, down, reach, reach + down - 1):
            # One matrix product filters every row of `down` samples by every part of the kernel.
            parts = np.moveaxis(spectra.sliding(piece, down, down), 0, -1)
            products = (kernel @ parts).reshape(*parts.shape[:-2], rows, up, -1)
            count = products.shape[-1] - rows + 1
            filtered = products[..., 0, :, :count].copy()
            for row in range(1, rows):
                filtered += products[..., row, :, row : row + count]
            samples = filtered.T.reshape(-1, *piece.shape[1:])[: math.ceil(source.count * up / down) - given]
            given += len(samples)
            yield samples


@lru_cache(maxsize=8)
def _kernel(down: int, up: int, shape: str) -> Array:
    """(rows · up) × down: each output phase's filter, cut into rows of input samples."""
    cutoff = up / down * _ROLL_OFF
    side = math.ceil(_ZERO_CROSSINGS / cutoff / down)
    if (2 * side + 1) * down * up > _LARGEST_KERNEL:
        raise SpeechleakError(
            f"The rates are in the awkward ratio {down}:{up}. Choose a rounder rate, or filter=steep."
        )
    distance = np.arange(-side * down, (side + 1) * down) - np.arange(up)[:, None] * down / up
    if shape == "none":
        taps = (distance > -1) & (distance <= 0)
    else:
        crossings = (distance * cutoff).clip(-_ZERO_CROSSINGS, _ZERO_CROSSINGS)
        taps = np.sinc(crossings) * np.cos(crossings * np.pi / (2 * _ZERO_CROSSINGS)) ** 2 * cutoff
    return taps.reshape(up, -1, down).swapaxes(0, 1).reshape(-1, down).astype(np.float32)

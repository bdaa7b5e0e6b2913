"""Releases: what an obfuscation lets out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RATE_HZ = 16_000
"""Audits hear speech at this rate, as the paper does."""
MOST_CHANNELS = 64
CHUNK = 2**17
"""About so many samples are read, and filtered, at a time."""
LOW_RATE_HZ = 3000
"""Audio up to this rate is analysed as it is, not at 16 kHz."""


@dataclass(frozen=True, eq=False)
class Waveform:
    """Audio in the range ±1: one value a sample, or samples × channels."""

    samples: Array
    rate_hz: int
    bits: float = 16
    """Bits a sample: the sample width, or what a codec spends."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate_hz

    @property
    def bits_per_second(self) -> float:
        return self.samples[0].size * self.bits * self.rate_hz


@dataclass(frozen=True, eq=False)
class Features:
    """Anything else, such as embeddings or band energies: frames × values, `rate_hz` frames a second."""

    frames: Array
    rate_hz: float

    @property
    def seconds(self) -> float:
        return len(self.frames) / self.rate_hz

    @property
    def bits_per_second(self) -> float:
        return self.frames[0].size * self.frames.itemsize * 8 * self.rate_hz


@dataclass(frozen=True, eq=False)
class Spectrogram(Features):
    """Power from 0 to 8 kHz, in 257 FFT bins or in fewer mel bands.

    `memory` is the share of each frame that the next one still holds. It follows from the public settings.
    """

    memory: float = 0.0

    @property
    def power(self) -> Array:
        return self.frames


Release = Waveform | Features


def mixing_weights(samples: Array) -> Array:
    """For the channels' mean. One in opposite phase to the loudest is inverted, or the two would cancel."""
    products = samples.T.astype(float) @ samples
    return np.where(products[products.diagonal().argmax()] < 0, -1, 1).astype(np.float32) / len(products)


def mono(samples: Array) -> Array:
    return samples if samples.ndim == 1 else samples @ mixing_weights(samples)


def mixed_down[AnyRelease: Release](release: AnyRelease) -> AnyRelease:
    return with_values(release, mono(release.samples)) if isinstance(release, Waveform) else release


def is_silent(release: Release) -> bool:
    return not values(release).any()


def is_empty(release: Release) -> bool:
    """Nothing was released, for which one silent sample or frame stands."""
    return len(values(release)) == 1 and is_silent(release)


def kind_of(release: Release) -> tuple[object, ...]:
    """What a model's input depends on. All of one obfuscation's releases must have it in common."""
    if isinstance(release, Waveform):
        return "audio", release.rate_hz if release.rate_hz <= LOW_RATE_HZ else "wideband"
    return type(release).__name__, release.frames.shape[1]


def values(release: Release) -> Array:
    """The release's numbers, with time as the first axis."""
    return release.samples if isinstance(release, Waveform) else release.frames


def with_values[AnyRelease: Release](release: AnyRelease, new: Array) -> AnyRelease:
    name = "samples" if isinstance(release, Waveform) else "frames"
    return replace(release, **{name: new})  # type: ignore[arg-type]


def join[AnyRelease: Release](pieces: Iterable[AnyRelease]) -> AnyRelease:
    first, *rest = pieces
    return with_values(first, np.concatenate([values(piece) for piece in (first, *rest)])) if rest else first

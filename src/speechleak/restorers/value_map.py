"""Undoing a fixed substitution of sample values: a compander, swapped bytes, a code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform, mono, values, with_values
from speechleak.restorers.pairs import Pair

_STEPS = 2**16


@dataclass(frozen=True, eq=False)
class ValueMap:
    """For each released value, the mean of the clean samples that gave it."""

    table: Array
    scale: float

    @classmethod
    def fit(cls, pairs: Sequence[Pair]) -> ValueMap | None:
        if pairs[0].release.rate_hz != RATE_HZ:
            return None
        released = [mono(values(pair.release))[: len(pair.clean)] for pair in pairs]
        clean = np.concatenate([pair.clean[: len(each)] for pair, each in zip(pairs, released, strict=True)])
        # A power of two, so that every 16-bit value keeps a place of its own.
        scale = _STEPS / 2.0 ** np.ceil(np.log2(max(max(np.abs(each).max() for each in released), 1e-30)))
        places = _places(np.concatenate(released), scale)
        counts = np.bincount(places)
        seen = np.flatnonzero(counts)
        means = np.bincount(places, clean)[seen] / counts[seen]
        return cls(np.interp(np.arange(2 * _STEPS + 1), seen, means).astype(np.float32), scale)

    def __call__(self, release: Release) -> Release:
        assert isinstance(release, Waveform)
        return with_values(release, self.table[_places(mono(release.samples), self.scale)])


def rectified(release: Release) -> Release:
    """What random signs or a random carrier leave of the speech."""
    magnitudes = np.abs(values(release))
    return with_values(release, magnitudes - magnitudes.mean(axis=0))


def _places(samples: Array, scale: float) -> Array:
    return np.rint(samples.astype(float) * scale).clip(-_STEPS, _STEPS).astype(int) + _STEPS

"""Undoing a fixed way of moving and scaling single samples, however far: a fixed shuffle, a modulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechleak.audio.releases import RATE_HZ, Release, Waveform, mono, values, with_values
from speechleak.base.seeds import rng_for
from speechleak.restorers.pairs import Pair, Replay

_LEAST_CORRELATION = 0.5


@dataclass(frozen=True)
class SampleMap:
    """The map may differ for every length, so it is read off anew for each release.

    Two probes give sample n the values cos θ and sin θ, where θ grows with n. Wherever that sample lands,
    the angle of the two outputs tells its origin, and their size its gain.
    """

    replay: Replay

    @classmethod
    def fit(cls, pairs: Sequence[Pair], replay: Replay) -> SampleMap | None:
        restorer, pair = cls(replay), pairs[0]
        if pair.release.rate_hz != RATE_HZ:
            return None
        found = mono(values(restorer(pair.release)))[: len(pair.clean)].astype(float)
        clean = pair.clean[: len(found)]
        return (
            restorer
            if found @ clean > _LEAST_CORRELATION * np.linalg.norm(found) * np.linalg.norm(clean)
            else None
        )

    def __call__(self, release: Release) -> Release:
        assert isinstance(release, Waveform)
        samples, count = mono(release.samples), len(release.samples)
        angles = np.pi * (np.arange(count) + 0.5) / count
        cosines, sines = (
            mono(values(self.replay((wave(angles) / 2).astype(np.float32), rng_for("sample map")))).astype(
                float
            )
            for wave in (np.cos, np.sin)
        )
        if not cosines.shape == sines.shape == samples.shape:
            return release
        found = np.arctan2(sines, cosines) % np.pi
        gains = cosines * np.cos(found) + sines * np.sin(found)
        origins = (found / np.pi * count).astype(int).clip(max=count - 1)
        weights = np.bincount(origins, gains**2, count)
        restored = np.bincount(origins, gains * samples, count) / (weights + 1e-6 * weights.mean() + 1e-300)
        return with_values(release, restored.astype(np.float32))

"""Subtracting what every release holds at the same place, such as a looped masker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, values, with_values
from speechleak.base.seeds import rng_for
from speechleak.restorers.pairs import Pair, Replay, joined

_LENGTHS_S = (4, 16, 64, 128)
_REPLAYS = 4
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Offset:
    mean_over: Callable[[int], Array]
    """The mean release of so many seconds of speech."""

    @classmethod
    def fit(cls, pairs: Sequence[Pair], replay: Replay | None) -> Offset | None:
        if replay:
            offset = cls(cache(partial(_mean_by_replay, pairs, replay)))
        else:
            mean = _mean([values(pair.release) for pair in pairs[1::2] or pairs])
            offset = cls(lambda seconds: mean)
        checked = [pair.release for pair in pairs[:16:2]]
        before, after = (
            sum(values(each).var(axis=0, dtype=float).sum() for each in side)
            for side in (checked, map(offset, checked))
        )
        return offset if after < (1 - _LEAST_SHARE) * before else None

    def __call__(self, release: Release) -> Release:
        found = values(release).astype(float)
        for seconds in _LENGTHS_S:
            if len(mean := self.mean_over(seconds)[: len(found)]) == len(found):
                break
        mean = spectra.pad(mean, 0, len(found) - len(mean))
        # The masker's level may follow the speech's.
        gain = np.vdot(found, mean) / max(np.vdot(mean, mean), 1e-60)
        return with_values(release, (found - gain * mean).astype(np.float32))


def _mean_by_replay(pairs: Sequence[Pair], replay: Replay, seconds: int) -> Array:
    """Each probe is also played inverted, so that whatever is linear in the speech cancels exactly."""
    rng = rng_for("offset", seconds)
    probes = [
        joined(lambda: pairs[int(rng.integers(len(pairs)))].clean, seconds * RATE_HZ) for _ in range(_REPLAYS)
    ]
    return _mean([values(replay(sign * probe, rng)) for probe in probes for sign in (1, -1)])


def _mean(releases: Sequence[Array]) -> Array:
    """At each place, of the releases that reach it."""
    longest = max(releases, key=len)
    sums, counts = np.zeros(longest.shape), np.zeros(len(longest))
    for each in releases:
        sums[: len(each)] += each
        counts[: len(each)] += 1
    return (sums.T / counts).T

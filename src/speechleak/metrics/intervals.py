"""Intervals by bootstrap over speakers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, sqrt
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from speechleak.base.seeds import rng_for
from speechleak.metrics.alignment import Counts

DRAWS = 1000
_WEIGHTS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Estimate:
    """A figure, in percent unless it is bits, with what an interval at any level needs."""

    value: float
    error: float
    """Its standard error over speakers."""
    speakers: int
    share_of: float = 0
    """If it is a share: of how many things. The interval is never tighter than theirs would be."""
    chance: float | None = None
    limits: tuple[float, float] = field(default=(0, inf), kw_only=True)

    def bounds(self, alpha: float = 0.05) -> tuple[float, float] | None:
        """None for one speaker, who says nothing about others.

        A percentile bootstrap covers too little with few speakers, so its standard error is widened by
        Student's t. Speakers who all agree would give no width at all; Wilson's interval is the floor.
        """
        if self.speakers < 2:
            return None
        reach = float(stdtrit(self.speakers - 1, 1 - alpha / 2)) * self.error
        low, high = self.value - reach, self.value + reach
        if not self.share_of:
            return max(low, self.limits[0]), min(high, self.limits[1])
        least, most = _wilson(self.value / 100, self.share_of, alpha)
        return max(min(low, 100 * least), 0), min(max(high, 100 * most), 100)

    def __str__(self) -> str:
        bounds = self.bounds()
        return f"{self.value:z.1f}" + (f" [{bounds[0]:z.1f}, {bounds[1]:z.1f}]" if bounds else "")

    def as_if_on(self, speakers: int) -> Self:
        """The same figure, as exact as that many speakers would make it."""
        growth = speakers / self.speakers
        return replace(
            self, error=self.error / sqrt(growth), speakers=speakers, share_of=self.share_of * growth
        )

    @property
    def ci_low(self) -> float | None:
        return (self.bounds() or (None, None))[0]

    @property
    def ci_high(self) -> float | None:
        return (self.bounds() or (None, None))[1]


@dataclass(frozen=True)
class Leak(Estimate):
    """`1 − error rate / its chance`. Listening can be worse than chance, so it has no lower limit."""

    error_by_chance: float = 100

    @property
    def missed(self) -> Estimate:
        """The error rate that it is made of."""
        scale = self.error_by_chance / 100
        value, error = (100 - self.value) * scale, self.error * scale
        return Estimate(value, error, self.speakers, self.share_of, self.error_by_chance)

    def bounds(self, alpha: float = 0.05) -> tuple[float, float] | None:
        scale = self.error_by_chance / 100
        if not scale:  # Guessing cannot go wrong here, so nothing can be learnt.
            return (-inf, 100) if self.speakers > 1 else None
        bounds = self.missed.bounds(alpha)
        return bounds and (100 - bounds[1] / scale, 100 - bounds[0] / scale)


def _wilson(share: float, count: float, alpha: float) -> tuple[float, float]:
    z = float(ndtri(1 - alpha / 2))
    centre = share + z**2 / (2 * count)
    reach = z * sqrt(max(share * (1 - share), 0) / count + z**2 / (4 * count**2))
    return (centre - reach) / (1 + z**2 / count), (centre + reach) / (1 + z**2 / count)


def bootstrap(rows: Counts, statistic: Callable[[Counts], Counts]) -> tuple[Counts, Counts]:
    """A statistic of the column sums, and its standard error when the rows (speakers) are drawn again.

    `statistic` maps draws × columns to one or more values a draw.
    """
    # Equal rows are drawn as one kind, so 30,000 transcripts cost no more than their few distinct counts.
    kinds, frequency = np.unique(rows, axis=0, return_counts=True)
    rng = rng_for("bootstrap")
    batch = max(1, _WEIGHTS_AT_ONCE // len(kinds))
    sums = np.concatenate(
        [
            rng.multinomial(len(rows), frequency / len(rows), min(batch, DRAWS - done)) @ kinds.astype(float)
            for done in range(0, DRAWS, batch)
        ]
    )
    # The bootstrap's spread is too small by this factor.
    widening = sqrt(len(rows) / max(1, len(rows) - 1))
    return statistic(rows.sum(axis=0, keepdims=True))[0], statistic(sums).std(axis=0) * widening


def percent(counted: Counts, out_of: Counts) -> Counts:
    """0 where there was nothing to count."""
    return 100 * counted / np.where(out_of > 0, out_of, np.inf)

"""Evidence from the room's noise, which is all that there is to go by within a pause."""

from dataclasses import dataclass

import numpy as np

from speechleak.audio.prediction import burg_stages
from speechleak.audio.releases import Array

_MOST_VALUES = 2**14


@dataclass(frozen=True)
class Background:
    """One long predictor for a group of blocks that share a room, fitted to the quietest of them.

    They hold far more of the noise than any one edge, so it resolves hum, rumble and a codec's cut-off.
    """

    carried: Array
    """Blocks × order: what each block's end adds to the prediction errors after it."""
    own: Array
    """Blocks × order: what each block's start adds to them."""
    alone: Array
    """The squared errors of each start with nothing before it."""
    usual: tuple[Array, Array]
    """The mean squared error near each end, and each start."""
    bonus: float

    @classmethod
    def fit(cls, ends: Array, starts: Array, order: int, share: float) -> Background:
        """`ends` are the group's and `starts` everyone's: blocks × values, both in the direction of time."""
        power = ends.var(axis=1)
        quiet = np.argsort(np.where(power > 0, power, np.inf), kind="stable")
        quiet = quiet[: min(int(share * len(ends)) + 1, _MOST_VALUES // ends.shape[1] + 1)]
        evened = ends[quiet] / np.sqrt(power[quiet, None] + 1e-12)
        stages = np.array([filters[:, 0].copy() for filters in burg_stages(evened, order, pooled=True)])
        order = len(stages) - 1
        # How much larger each stage's error is than the last one's, and each stage's filter as a row.
        excess = 1 / np.cumprod((1 - np.diagonal(stages)[:0:-1] ** 2).clip(1e-6))[::-1]
        lags = np.arange(order)[:, None] - np.arange(-order, order)
        whole = np.where((lags >= 0) & (lags <= order), stages[-1][lags.clip(0, order)], 0)
        growing = np.take_along_axis(stages[:-1], lags[:, order:].clip(0), axis=1) * (lags[:, order:] >= 0)
        return cls(
            ends[:, -order:] @ whole[:, :order].T,
            starts[:, :order] @ whole[:, order:].T,
            ((starts[:, :order] @ growing.T) ** 2 / excess).sum(axis=1),
            (
                ((ends[:, -2 * order :] @ whole.T) ** 2).mean(axis=1),
                ((starts[:, : 2 * order] @ whole.T) ** 2).mean(axis=1),
            ),
            float(np.log(excess).sum() / 2),
        )

    def cues(self, rows: Array, columns: Array) -> Array:
        """2 × rows × columns: the log-likelihood ratio of a join, and how well its two parts cancel."""
        carried, own = self.carried[rows], self.own[columns]
        apart = np.vecdot(carried, carried)[:, None] + np.vecdot(own, own)
        joined = apart + 2 * carried @ own.T
        usual = self.usual[0][rows, None] + self.usual[1][columns] + 1e-9
        ratio = (self.alone[columns] - joined) / usual + self.bonus
        return np.stack([np.arcsinh(ratio / 3), np.log((joined.clip(0) + 1e-9) / (apart + 1e-9))])

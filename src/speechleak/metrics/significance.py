"""Paired tests over speakers."""

from collections.abc import Sequence

import numpy as np

from speechleak.base.seeds import rng_for
from speechleak.metrics.alignment import Counts

_EXACT_UP_TO = 14
_FLIPS = 2**_EXACT_UP_TO


def paired_p(differences: Counts) -> Counts:
    """Two-sided p of "no difference" for each column of speakers × pairs, by flipping signs.

    It assumes nothing about their distribution, and is exact for few speakers.
    """
    speakers = len(differences)
    if speakers <= _EXACT_UP_TO:
        flips = np.arange(2**speakers)[:, None] >> np.arange(speakers) & 1
    else:
        flips = rng_for("signs").integers(2, size=(_FLIPS, speakers), dtype=np.int8)
        flips[0] = 0  # What was observed is one of the possibilities, so p is never 0.
    sums = np.abs((1.0 - 2 * flips) @ differences)
    return (sums >= sums[0] - 1e-9).mean(axis=0)


def holm(p_values: Sequence[float] | Counts) -> Counts:
    """Holm's step-down correction for testing them all."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)

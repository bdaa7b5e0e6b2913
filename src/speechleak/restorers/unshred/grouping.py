"""A long recording passes through many rooms and voices, so its blocks are grouped by how they sound."""

import numpy as np

from speechleak.audio.releases import Array

_BLOCKS_A_GROUP, _FEWEST_GROUPS = 100, 3
_BANDS, _PASSES = 40, 10


def like_sounding(ends: Array) -> list[Array]:
    """The rows of each group, by k-means on log spectra. A short recording is one group."""
    count = len(ends) // _BLOCKS_A_GROUP
    if count < _FEWEST_GROUPS:
        return [np.arange(len(ends))]
    power = np.abs(np.fft.rfft(ends * np.hanning(ends.shape[1]).astype(np.float32))) ** 2
    edges = np.unique(np.geomspace(1, power.shape[1] - 1, _BANDS).astype(int))
    levels = np.log(np.add.reduceat(power, edges[:-1], axis=1) + 1e-9)
    # From quiet to loud, so that the groups do not depend on the shuffle.
    groups = np.array_split(np.argsort(levels.mean(axis=1), kind="stable"), count)
    for _ in range(_PASSES):
        centres = np.stack([levels[rows].mean(axis=0) for rows in groups])
        nearest = (2 * levels @ centres.T - (centres**2).sum(axis=1)).argmax(axis=1)
        groups = [np.flatnonzero(nearest == number) for number in np.unique(nearest)]
    return groups

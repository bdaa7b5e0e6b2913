"""An attacker's figures, from counts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from speechleak.metrics.alignment import Counts
from speechleak.metrics.counts import TrialCounts
from speechleak.metrics.intervals import Estimate, Leak, bootstrap, percent

LEAKS = ("leak", "bag_leak")
_FEWEST_FOR_A_TENTH = 20


def by_speaker(speakers: Sequence[str], *columns: Counts) -> Counts:
    """Speakers × columns, summed over each speaker's trials; speakers in sorted order."""
    index = np.unique(speakers, return_inverse=True)[1]
    return np.stack([np.bincount(index, column) for column in columns], axis=1)


def rate(metric: str, rows: Counts, *, pooled: bool = False) -> Estimate:
    """One figure from a row a speaker: counted, out of, and optionally counted by chance.

    WER pools all words, as everyone's does. Every other rate is the mean over speakers, unless `pooled`.
    """
    if metric == "wer":
        share_of = 0.0
    else:
        rows = rows[rows[:, 1] > 0]
        share_of = float(rows[:, 1].sum())
        if not pooled:
            # A mean over unequal speakers is as exact as this many equally weighted words.
            share_of = len(rows) ** 2 / float((1 / rows[:, 1]).sum())
            rows = rows / rows[:, 1:2]
    totals = rows.sum(axis=0)
    chance = float(percent(totals[2], totals[1])) if len(totals) > 2 else None
    if metric in (*LEAKS, "order"):
        assert chance is not None
        value, error = bootstrap(rows, lambda sums: percent(sums[:, 2] - sums[:, 0], sums[:, 2]))
        return Leak(float(value), float(error), len(rows), share_of, 0.0, chance)
    value, error = bootstrap(rows, lambda sums: percent(sums[:, 0], sums[:, 1]))
    return Estimate(float(value), float(error), len(rows), share_of, chance)


def figure(
    metric: str, counts: TrialCounts, speakers: Sequence[str], chosen: Counts | slice = slice(None)
) -> Estimate:
    """One metric over the chosen trials."""
    columns = (table[metric][chosen] for table in (counts.counted, counts.out_of, counts.by_chance))
    return rate(metric, by_speaker(np.asarray(speakers)[chosen].tolist(), *columns))


def worst_tenth(counts: TrialCounts, speakers: Sequence[str]) -> Estimate | None:
    """The leak of the worst-protected tenth of the speakers; None if under 20 have two trials.

    Half of each one's trials choose them and the other half is counted, both ways round. Otherwise it would
    be the tenth with the luckiest guesses, and even a deaf attacker would seem to read those.
    """
    seen: dict[str, count[int]] = defaultdict(count)
    odd = np.array([next(seen[speaker]) % 2 for speaker in speakers])
    columns = [table["leak"] for table in (counts.counted, counts.out_of, counts.by_chance)]
    halves = np.stack([by_speaker(speakers, *(each * half for each in columns)) for half in (odd, 1 - odd)])
    halves = halves[:, (halves[..., 1] > 0).all(axis=0)]
    if halves.shape[1] < _FEWEST_FOR_A_TENTH:
        return None
    rows = np.zeros(halves.shape[1:])
    for choosing, counted in (halves, halves[::-1]):
        worst = np.lexsort((-choosing[:, 1], choosing[:, 0] / choosing[:, 1]))[: len(rows) // 10]
        rows[worst] += counted[worst]
    # No tenth that is the worst can be better off than everyone.
    return max(rate("leak", rows), figure("leak", counts, speakers), key=lambda leak: leak.value)

"""Paired tests between obfuscations and between attackers."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from speechleak.auditing.results.records import Run
from speechleak.metrics.figures import by_speaker
from speechleak.metrics.significance import holm, paired_p

COLUMNS = (
    "corpus",
    "modality",
    "condition",
    "between",
    "within",
    "first",
    "second",
    "drer_difference",
    "p",
    "p_holm",
    "speakers",
    "chance_difference",
)


def compare(runs: Iterable[Run]) -> list[dict[str, Any]]:
    """DRER of the first minus the second. Holm's correction covers one kind of pair on one set of trials."""
    paired = defaultdict(list)
    for run in runs:
        if not run.invalid and run["drer"].speakers > 1:
            trials = tuple(guessed[:3] for guessed in run.guesses)
            paired[run.cell.corpus, run.cell.modality, run.cell.condition, trials].append(run)
    rows = []
    for (*place, _), family in paired.items():
        sums = [
            by_speaker(run.speakers, run.counts.counted["drer"], run.counts.out_of["drer"]) for run in family
        ]
        rates = [100 * counts[:, 0] / counts[:, 1] for counts in sums]
        chances = [run["drer"].chance or 0 for run in family]
        for between, varied, fixed in (
            ("obfuscations", "obfuscation", "who"),
            ("attackers", "who", "obfuscation"),
        ):
            names = [(getattr(run.cell, fixed), getattr(run.cell, varied)) for run in family]
            pairs = [(a, b) for a, b in combinations(range(len(family)), 2) if names[a][0] == names[b][0]]
            if pairs:
                differences = np.stack([rates[a] - rates[b] for a, b in pairs], axis=1)
                p_values = paired_p(differences)
                for (a, b), difference, p, corrected in zip(
                    pairs, differences.T, p_values, holm(p_values), strict=True
                ):
                    cells = (
                        *place,
                        between,
                        *names[a],
                        names[b][1],
                        difference.mean(),
                        p,
                        corrected,
                        len(difference),
                        chances[a] - chances[b],
                    )
                    rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows

"""Searching a range for its mildest setting under a limit. Some speakers choose it, and others confirm it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from speechleak.auditing.results.doubts import reachable_leak
from speechleak.auditing.results.records import Cell, Run, Search, half_of
from speechleak.auditing.results.verdicts import judge, upper_bounds
from speechleak.base.sweeps import grid_of
from speechleak.metrics.figures import LEAKS
from speechleak.obfuscations.pipeline import Obfuscation

Runs = Mapping[Cell, Run]
_ALPHA = 0.01  # Stricter than a verdict's, since a choice at the very edge would often not be confirmed.


def searched(spec: str, max_leak: float, runs: Runs) -> tuple[Search, str | None]:
    """What the runs show of a range, and the setting to try next, if there is one."""
    grid = list(dict.fromkeys(str(Obfuscation.parse(setting)) for setting in grid_of(spec)))
    bounds = _expected_bounds(*_divided(runs))
    if bounds.get(grid[0], math.inf) > bounds.get(grid[-1], math.inf):
        grid.reverse()
    tried = [setting for setting in grid if setting in bounds]
    holding = len(list(takewhile(lambda setting: bounds[setting] < max_leak, tried)))
    search = Search(spec, max_leak, tried, holding)
    if not 0 < holding < len(tried):
        return search, None
    between = grid[grid.index(tried[holding - 1]) + 1 : grid.index(tried[holding])]
    return search, between[len(between) // 2] if between else None


def confirmed(search: Search, runs: Runs) -> tuple[str, float] | None:
    """The mildest setting that holds on the other speakers too, and its bound.

    They are tested from the strictest on until one fails, which needs no correction for testing several.
    """
    views = [upper_bounds(judge(each)) for each in (_divided(runs)[1], runs)]
    bounds = [
        (setting, max(view.get(setting, math.inf) for view in views))
        for setting in search.settings[: search.holding]
    ]
    held = list(takewhile(lambda found: found[1] < search.max_leak, bounds))
    return held[-1] if held else None


def _divided(runs: Runs) -> tuple[Runs, Runs]:
    """On the speakers who choose, and on those who confirm: validation and test speakers, or two halves."""
    if all(run.has_own_validation for run in runs.values()):
        return {cell: replace(run, guesses=run.validation) for cell, run in runs.items()}, runs
    half = set(half_of(speaker for run in runs.values() for speaker in run.speakers))

    def side(chooses: bool) -> Runs:
        return {
            cell: replace(run, guesses=guesses)
            for cell, run in runs.items()
            if (guesses := tuple(each for each in run.guesses if (each.speaker in half) == chooses))
        }

    return side(True), side(False)


def _expected_bounds(choosing: Runs, confirming: Runs) -> dict[str, float]:
    """By obfuscation: the upper bound that the confirming speakers should give."""
    bounds: dict[str, float] = {}
    for cell, run in choosing.items():
        if not run.invalid and cell in confirming:
            speakers = len(set(confirming[cell].speakers))
            highs = (_high(run[metric].as_if_on(speakers).bounds(_ALPHA)) for metric in LEAKS)
            bounds[cell.obfuscation] = max(bounds.get(cell.obfuscation, 0), reachable_leak(run), *highs)
    return bounds


def _high(bounds: Sequence[float] | None) -> float:
    return bounds[1] if bounds else math.inf

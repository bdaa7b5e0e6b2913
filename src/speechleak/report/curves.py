"""Leaks along a number: a method's setting, the hearings, a distance."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from speechleak.auditing.results.audit import Audit
from speechleak.base import specs
from speechleak.base.sweeps import Curve, curves_among
from speechleak.corpora.trials import parse_modality
from speechleak.metrics.intervals import Estimate
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.report.tables import by_place, place_of

_UNITS = {"ms": "ms", "hz": "Hz", "db": "dB"}


@dataclass(frozen=True)
class Sweep:
    title: str
    axis: str
    lines: dict[str, dict[float, Estimate]]
    synthetic: bool


def sweeps_in(audit: Audit) -> Iterator[Sweep]:
    yield from _along_settings(audit)
    yield from _along_trials(audit, "modality", _spelled_modality)
    yield from _along_trials(audit, "condition", str)


def _along_settings(audit: Audit) -> Iterator[Sweep]:
    """A line for each attacker."""
    for place, runs in by_place(audit).items():
        by_spec = defaultdict(list)
        for run in runs:
            by_spec[Obfuscation.parse(run.cell.obfuscation).describe(full=True)].append(run)
        for curve in curves_among(by_spec):
            lines: dict[str, dict[float, Estimate]] = defaultdict(dict)
            for spec, value in curve.values.items():
                for run in (run for run in by_spec[spec] if not run.invalid):
                    lines[run.cell.who][value] = run["leak"]
            if lines:
                yield Sweep(place, _axis(curve, "setting") + _unit(curve), lines, runs[0].synthetic)


def _along_trials(audit: Audit, column: str, spelled: Callable[[str], str]) -> Iterator[Sweep]:
    """A line for each obfuscation, of its best attacker."""
    leaks: dict[str, dict[str, dict[str, Estimate]]] = defaultdict(lambda: defaultdict(dict))
    synthetic = {}
    for verdict in audit.verdicts:
        if run := verdict.best("leak"):
            cell = run.cell._replace(**{column: ""})
            rest = place_of(cell.corpus, cell.modality, cell.condition)
            leaks[rest][spelled(getattr(verdict, column))][audit.name_of(verdict.obfuscation)] = run["leak"]
            synthetic[rest] = run.synthetic
    for rest, by_text in leaks.items():
        for curve in curves_among(by_text):
            lines: dict[str, dict[float, Estimate]] = defaultdict(dict)
            for text, value in curve.values.items():
                for name, leak in by_text[text].items():
                    lines[name][value] = leak
            yield Sweep(rest, _axis(curve, column), lines, synthetic[rest])


def _spelled_modality(spec: str) -> str:
    return specs.describe(specs.split(spec)[0], parse_modality(spec), full=True)


def _axis(curve: Curve, name: str) -> str:
    option = re.search(r"(\w+)=$", curve.before)
    return f"{option[1] if option else name}: {curve.before}…{curve.after}"


def _unit(curve: Curve) -> str:
    """That of the built-in option in which its settings differ."""
    first, second = (Obfuscation.parse(spec).methods for spec in list(curve.values)[:2])
    names = (
        name
        for one, other in zip(first, second, strict=True)
        for name in vars(one)
        if vars(one)[name] != vars(other).get(name)
    )
    unit = _UNITS.get(next(names, "").rpartition("_")[2])
    return f" ({unit})" if unit else ""

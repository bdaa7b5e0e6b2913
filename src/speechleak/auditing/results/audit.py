"""An audit's results, and every table that follows from them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from speechleak.auditing.results.breakdowns import break_down
from speechleak.auditing.results.comparisons import compare
from speechleak.auditing.results.doubts import too_weak
from speechleak.auditing.results.recommendation import recommend, recommend_in_range
from speechleak.auditing.results.records import Cell, Example, Run, Search, UtilityResult
from speechleak.auditing.results.search import confirmed
from speechleak.auditing.results.verdicts import Verdict, judge, upper_bounds
from speechleak.auditing.study import labels_in
from speechleak.base.errors import SpeechleakError
from speechleak.base.sweeps import settings_of
from speechleak.corpora.corpus import SYNTHETIC_NOTE
from speechleak.obfuscations.pipeline import CLEAN, Obfuscation

if TYPE_CHECKING:
    import pandas

RESULT_COLUMNS = (
    *Cell._fields[:-1], "metric", "value", "ci_low", "ci_high", "chance", "trials", "speakers",
    "condition", "status", "unchanged", "note", "silent",
)  # fmt: skip
VERDICT_COLUMNS = (
    "corpus",
    "modality",
    "obfuscation",
    "verdict",
    "leak_at_least",
    "attacker",
    "reason",
    "condition",
    "leak_at_most",
)


@dataclass(frozen=True, repr=False)
class Audit:
    runs: dict[Cell, Run]
    studies: list[dict[str, Any]]
    """The settings and versions of each audit that went into this one."""
    notes: list[str] = field(default_factory=list)
    attributes: dict[str, dict[str, dict[str, dict[str, str]]]] = field(default_factory=dict)
    """By corpus, modality and trial."""
    utility: list[UtilityResult] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    folder: Path | None = None
    searches: list[Search] = field(default_factory=list)

    def status(self, run: Run) -> str:
        return "invalid" if run.invalid else "too weak" if too_weak(run, self.runs) else "ok"

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """The rows of `results.csv`."""
        rows = []
        for cell, run in self.runs.items():
            note = (
                [f"Invalid: {run.invalid}."] * bool(run.invalid)
                + [*run.untested, *run.remarks]
                + [SYNTHETIC_NOTE] * run.synthetic
            )
            for metric in run.metrics:
                found = run[metric]
                cells = (
                    *cell[:-1],
                    metric,
                    found.value,
                    *(found.bounds() or (None, None)),
                    found.chance,
                    len(run.guesses),
                    found.speakers,
                    cell.condition,
                    self.status(run),
                    run.unchanged_share,
                    " ".join(note),
                    run.silent_share,
                )
                rows.append(dict(zip(RESULT_COLUMNS, cells, strict=True)))
        return rows

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return judge(self.runs)

    @property
    def verdicts_on_methods(self) -> list[Verdict]:
        """Without the clean control, unless that is all there is."""
        return [verdict for verdict in self.verdicts if verdict.obfuscation != CLEAN] or self.verdicts

    @property
    def remarks(self) -> list[str]:
        """The notes, and whatever readers must know of single rows."""
        runs = self.runs.items()
        invalid = (
            f"Invalid: {cell.who} against {cell.obfuscation} on chains, since {run.invalid}."
            for cell, run in runs
            if run.invalid
        )
        settings: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        for cell, run in runs:
            for remark in run.remarks:
                settings[cell.attacker, cell.corpus, remark][cell.obfuscation] = None
        own = (
            f"{attacker} against {' and '.join(specs)} on {corpus}: {remark}"
            for (attacker, corpus, remark), specs in settings.items()
        )
        untested = (f"{cell.corpus}: {sentence}" for cell, run in runs for sentence in run.untested)
        return list(dict.fromkeys([*invalid, *own, *untested, *self.notes]))

    @cached_property
    def comparisons(self) -> list[dict[str, Any]]:
        return compare(self.runs.values())

    @cached_property
    def breakdowns(self) -> list[dict[str, Any]]:
        """Of each verdict's strongest attacker."""
        return [
            row
            for verdict in self.verdicts
            if not verdict.strongest.invalid
            for row in break_down(
                verdict.strongest, self.attributes.get(verdict.corpus, {}).get(verdict.modality, {})
            )
        ]

    @cached_property
    def labels(self) -> dict[str, str]:
        """By obfuscation. A name that merged audits give to different settings is not used."""
        given = {
            spec: name for study in self.studies for spec, name in labels_in(study.get("label", ())).items()
        }
        return {spec: name for spec, name in given.items() if list(given.values()).count(name) == 1}

    def name_of(self, obfuscation: str) -> str:
        return self.labels.get(obfuscation, obfuscation)

    @property
    def max_leak(self) -> float | None:
        return min((study["max_leak"] for study in self.studies if "max_leak" in study), default=None)

    @cached_property
    def confirmed(self) -> dict[str, tuple[str, float] | None]:
        """By searched range: its mildest setting that holds, with that setting's upper bound."""
        return {search.spec: confirmed(search, self.runs) for search in self.searches}

    @cached_property
    def recommendation(self) -> str | None:
        if self.max_leak is None:
            return None
        sentences = [recommend_in_range(search, self.confirmed[search.spec]) for search in self.searches]
        unconfirmed = {setting for search in self.searches for setting in search.settings}
        unconfirmed -= {found[0] for found in self.confirmed.values() if found}
        if not self.searches or {verdict.obfuscation for verdict in self.verdicts_on_methods} - unconfirmed:
            sentences.append(recommend(self.verdicts, self.utility, self.max_leak, unconfirmed))
        return " ".join(sentences)

    @property
    def over_limit(self) -> list[str]:
        """The obfuscations that are not shown to leak under `max_leak`, also any that no attacker suited."""
        if self.max_leak is None:
            raise SpeechleakError("This audit has no max_leak to compare with.")
        specs = (
            each for study in self.studies for spec in study["obfuscation"] for each in settings_of(spec)
        )
        asked = [*map(str, map(Obfuscation.parse, specs)), *(v.obfuscation for v in self.verdicts_on_methods)]
        bounds = upper_bounds(self.verdicts)
        names = [name for name in dict.fromkeys(asked) if name != CLEAN] or [CLEAN]
        return [name for name in names if not bounds.get(name, math.inf) < self.max_leak]

    def to_dataframe(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.results, columns=RESULT_COLUMNS)

    def _summary(self) -> pandas.DataFrame:
        table = self.to_dataframe()
        return (
            table[table["metric"].isin(["drer", "leak"])]
            .drop(columns=["note", "unchanged", "silent"])
            .round(1)
        )

    def _repr_html_(self) -> str:
        return self._summary().to_html(index=False) + f"<p>{SYNTHETIC_NOTE}</p>" * (
            SYNTHETIC_NOTE in self.notes
        )

    def __repr__(self) -> str:
        return "\n".join([self._summary().to_string(index=False), *self.notes])


def merge(audits: Sequence[Audit]) -> Audit:
    """Verdicts are judged anew, over the attackers of all the audits."""
    runs: dict[Cell, Run] = {}
    attributes: dict[str, dict[str, dict[str, dict[str, str]]]] = {}
    for audit in audits:
        for cell, run in audit.runs.items():
            other = runs.setdefault(cell, run)
            if _figures_of(other) != _figures_of(run) and cell != cell.control:
                raise SpeechleakError(
                    f"The audits have different results for {cell.who} against {cell.obfuscation} on "
                    f"{cell.corpus}, {cell.modality}. Merge audits that differ in corpus, obfuscation, "
                    "attacker or modality."
                )
            # Of two clean controls the worse one stands, so that merging never vouches for a weak attacker.
            runs[cell] = min(other, run, key=lambda control: control["leak"].value)
        for corpus, by_modality in audit.attributes.items():
            attributes.setdefault(corpus, {}).update(by_modality)
    return Audit(
        runs,
        [study for audit in audits for study in audit.studies],
        list(dict.fromkeys(note for audit in audits for note in audit.notes)),
        attributes,
        list({(row.obfuscation, row.measure): row for audit in audits for row in audit.utility}.values()),
        list(
            {(e.corpus, e.obfuscation, e.condition): e for audit in audits for e in audit.examples}.values()
        ),
        searches=list({search.spec: search for audit in audits for search in audit.searches}.values()),
    )


def _figures_of(run: Run) -> object:
    """What a row's figures follow from. An audit of format 1 has that much in common with a later one."""
    return run.vocabulary, run.effort, [(each.trial, each.reference, each.candidates) for each in run.guesses]

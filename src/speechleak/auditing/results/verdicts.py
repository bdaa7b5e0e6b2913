"""From figures to a verdict. It never says "safe"."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from speechleak.auditing.results.doubts import assumption_of, doubts_about, reachable_leak
from speechleak.auditing.results.records import STRINGS_FOUND, Cell, Run
from speechleak.corpora.corpus import SYNTHETIC_NOTE
from speechleak.metrics.figures import LEAKS
from speechleak.obfuscations.pipeline import Obfuscation

NEGLIGIBLE_LEAK = 10
MOSTLY_LUCK = 50
"""Guesses that would hold the string this often by luck, in percent, are not worth telling of."""
_PLAIN_LEAK = 80  # Above this nobody asks for an upper bound.
_ALPHA = 0.05


@dataclass(frozen=True)
class Verdict:
    corpus: str
    modality: str
    obfuscation: str
    verdict: Literal["leaks", "no leak found", "inconclusive"]
    leak_at_least: float | None
    attacker: str
    reason: str
    condition: str
    leak_at_most: float | None
    """What its attackers could reach with more speech; None if the audit cannot vouch for a bound."""
    strongest: Run
    assumption: str = ""
    """What the upper bound rests on that no audit can test."""
    rivals: tuple[Run, ...] = ()
    """The valid attackers without boundaries that met the same words as the strongest."""
    doubts: tuple[str, ...] = ()
    """Why more may leak than was found. After a colon, each says what would mend that."""
    remarks: tuple[str, ...] = ()
    """Whatever else belongs beside the verdict."""

    def best(self, metric: str) -> Run | None:
        """The rival with the highest figure."""
        runs = (run for run in self.rivals if metric in run.metrics)
        return max(runs, key=lambda run: run[metric].value, default=None)

    @property
    def headline(self) -> str:
        return (
            self.verdict
            if self.leak_at_least is None
            else f"leaks (at least {at_least(self.leak_at_least)} %)"
        )


@dataclass(frozen=True)
class _Bound:
    run: Run
    metric: str
    low: float
    high: float


def judge(runs: Mapping[Cell, Run]) -> list[Verdict]:
    groups = defaultdict(list)
    for cell, run in runs.items():
        groups[cell.corpus, cell.condition, cell.modality, cell.obfuscation].append(run)
    return [_judge(group, runs) for group in groups.values()]


def upper_bounds(verdicts: Sequence[Verdict]) -> dict[str, float]:
    """By obfuscation: its highest bound. One that was not tried everywhere, or not well, has none."""
    places = {(verdict.corpus, verdict.modality, verdict.condition) for verdict in verdicts}
    bounds = defaultdict(list)
    for verdict in verdicts:
        if verdict.leak_at_most is not None:
            bounds[verdict.obfuscation].append(verdict.leak_at_most)
    return {obfuscation: max(found) for obfuscation, found in bounds.items() if len(found) == len(places)}


def _judge(group: Sequence[Run], runs: Mapping[Cell, Run]) -> Verdict:
    valid = [run for run in group if not run.invalid]
    # With one word a trial the two leaks are one figure.
    figures = [(run, metric) for run in valid for metric in LEAKS[: 1 + (run.string_length > 1)]]
    bounds = [
        _Bound(run, metric, *(run[metric].bounds(_ALPHA / len(figures)) or (-math.inf, math.inf)))
        for run, metric in figures
    ]
    fair = [bound for bound in bounds if bound.run.cell.knowledge != "oracle"]
    best = max(fair, key=lambda bound: (bound.low, bound.run[bound.metric].value), default=None)
    highest = max(bounds, key=lambda bound: bound.high, default=None)
    doubts, reach = doubts_about(group, runs), max(map(reachable_leak, valid), default=-math.inf)
    obfuscation = Obfuscation.parse(group[0].cell.obfuscation)
    # The clean control is not checked for enough speech, so it gets no bound.
    at_most = max(highest.high, reach) if highest and obfuscation.methods and not doubts else None
    assumption = "" if at_most is None else assumption_of(valid)
    cell, strongest = group[0].cell, best.run if best else (valid or group)[0]
    # Only attackers on the same words compare, since a shorter list makes any string easier.
    rivals = [
        run for run in valid if run.cell.knowledge != "oracle" and run.vocabulary == strongest.vocabulary
    ]
    verdict: Literal["leaks", "no leak found", "inconclusive"]
    if best and best.low > 0:
        verdict, reasons = "leaks", [_how_it_leaks(best, fair, rivals)]
        if best.low < _PLAIN_LEAK and obfuscation.methods:
            reasons += _upper_bound(at_most, doubts)
    elif at_most is not None and at_most < NEGLIGIBLE_LEAK:
        verdict = "no leak found"
        reasons = [
            f"No attacker that was tried recovers more than {at_most_text(at_most)} %. A stronger one may "
            "exist."
        ]
    else:
        doubts += _too_wide(bounds, reach)
        verdict, reasons = "inconclusive", doubts
    own = [
        remark if run is strongest else f"For {run.cell.attacker}, {remark[:1].lower()}{remark[1:]}"
        for run in valid
        for remark in run.remarks
        if run is strongest or (verdict != "leaks" and remark not in strongest.remarks)
    ]
    unchanged, silent = group[0].unchanged_share if obfuscation.methods else 0, group[0].silent_share
    remarks = [
        *[assumption] * bool(assumption),
        *[f"{unchanged:.1f} % of trials came through unchanged."] * bool(unchanged),
        *[f"{silent:.1f} % of trials were released as silence, or not at all."] * bool(silent),
    ]
    sentences = [
        *reasons,
        *strongest.untested,
        *remarks,
        *(own if verdict != "leaks" else ()),
        *[SYNTHETIC_NOTE] * group[0].synthetic,
    ]
    leaks = best if verdict == "leaks" else None
    return Verdict(
        cell.corpus,
        cell.modality,
        cell.obfuscation,
        verdict,
        leaks.low if leaks else None,
        leaks.run.cell.attacker if leaks else "",
        f"{obfuscation.describe(full=True)}: {' '.join(dict.fromkeys(sentences))}",
        cell.condition,
        at_most,
        strongest,
        assumption,
        tuple(rivals),
        tuple(dict.fromkeys([*doubts, *strongest.untested, *own])),
        tuple(remarks),
    )


def _upper_bound(at_most: float | None, doubts: Sequence[str]) -> list[str]:
    if at_most is None:
        return ["It may leak more.", *doubts]
    return [f"Even with more speech, these attackers should recover at most {at_most_text(at_most)} %."]


def _how_it_leaks(best: _Bound, fair: Sequence[_Bound], rivals: Sequence[Run]) -> str:
    sentences = [f"{best.run.cell.who} recovers at least {at_least(best.low)} % of what guessing would miss."]
    if best.run.string_length > 1:
        sentences.append(_order(fair))
        top10 = max((run["string_top10"] for run in rivals), key=lambda estimate: estimate.value)
        if (top10.chance or 0) < MOSTLY_LUCK:
            sentences.append(
                f"The whole string is among ten guesses in {top10.value:.0f} % of trials (by chance "
                f"{top10.chance:.0f} %)."
            )
    if best.run.non_targets:
        found = max(run[STRINGS_FOUND].value for run in rivals)
        sentences.append(
            f"At one false alarm in ten minutes, {found:.0f} % of the strings are found whole (judged on "
            f"{best.run.non_target_seconds / 60:.0f} minutes of other talk)."
        )
    return " ".join(sentences)


def _order(fair: Sequence[_Bound]) -> str:
    """The right words in any order already score an ordered leak, so order is tested against exactly that."""
    for bound in sorted(fair, key=lambda bound: -bound.low):
        if (
            bound.metric == "leak"
            and bound.low > 0
            and (bound.run["order"].bounds(_ALPHA / len(fair)) or (0,))[0] > 0
        ):
            return f"The order leaks too (at least {at_least(bound.low)} % with order counted)."
    return "The words leak; their order was not shown to."


def at_most_text(high: float) -> str:
    """Rounded up, so that the claim stays true."""
    return str(max(0, math.ceil(high)))


def at_least(low: float) -> str:
    """Rounded down, so that the claim stays true."""
    return f"{math.floor(low)}" if low >= 1 else f"{math.floor(100 * low) / 100:g}"


def _too_wide(bounds: Sequence[_Bound], reach: float) -> list[str]:
    if oracles := [bound for bound in bounds if bound.low > 0]:
        best = max(oracles, key=lambda bound: bound.low)
        return [
            f"Given the word boundaries, {best.run.cell.attacker} recovers at least {at_least(best.low)} %."
        ]
    highest = max((bound.high for bound in bounds), default=0)
    if reach >= max(NEGLIGIBLE_LEAK, highest):
        return [f"With more training speakers, a leak of up to {at_most_text(reach)} % cannot be ruled out."]
    if NEGLIGIBLE_LEAK <= highest < math.inf:
        return [
            f"A leak of up to {math.ceil(highest)} % cannot be ruled out: test more speakers, or use --folds."
        ]
    return []

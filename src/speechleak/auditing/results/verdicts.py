"""From figures to a verdict. It never says "safe"."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from speechleak.auditing.results.records import Cell, Run
from speechleak.corpora.corpus import SYNTHETIC_NOTE
from speechleak.metrics.figures import LEAKS
from speechleak.obfuscations.pipeline import Obfuscation

CONTROL_LEAK = 50
NEGLIGIBLE_LEAK = 10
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
    """The highest upper bound of the attackers that were run; None if the audit cannot vouch for one."""
    strongest: Run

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


def too_weak(run: Run, runs: Mapping[Cell, Run]) -> bool:
    """Its success counts, but its failure does not."""
    control = runs.get(run.cell.control)
    return control is None or control["leak"].value < CONTROL_LEAK


def judge(runs: Mapping[Cell, Run]) -> list[Verdict]:
    groups = defaultdict(list)
    for cell, run in runs.items():
        groups[cell.corpus, cell.condition, cell.modality, cell.obfuscation].append(run)
    return [_judge(group, runs) for group in groups.values()]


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
    doubts = _doubts(group, valid, runs)
    at_most = highest.high if highest and not doubts else None
    cell, strongest = group[0].cell, best.run if best else (valid or group)[0]
    verdict: Literal["leaks", "no leak found", "inconclusive"]
    if best and best.low > 0:
        verdict, reason = "leaks", _how_it_leaks(best, fair)
    elif at_most is not None and at_most < NEGLIGIBLE_LEAK:
        verdict = "no leak found"
        reason = (
            f"No attacker that was tried recovers more than {max(0, math.ceil(at_most))} %. A stronger one "
            "may exist."
        )
    else:
        verdict, reason = "inconclusive", " ".join(doubts + _too_wide(bounds))
    remarks = dict.fromkeys(f"{run.cell.attacker}: {remark}" for run in valid for remark in run.remarks)
    unchanged = group[0].unchanged_share if Obfuscation.parse(cell.obfuscation).methods else 0
    sentences = [
        f"{Obfuscation.parse(cell.obfuscation).describe(full=True)}: {reason}",
        *[f"{unchanged:.1f} % of trials came through unchanged."] * bool(unchanged),
        *(remarks if verdict != "leaks" else ()),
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
        " ".join(sentences),
        cell.condition,
        at_most,
        strongest,
    )


def _how_it_leaks(best: _Bound, fair: Sequence[_Bound]) -> str:
    sentences = [f"{best.run.cell.who} recovers at least {at_least(best.low)} % of what guessing would miss."]
    if best.run.string_length > 1:
        sentences.append(_order(fair))
    # Of the attackers on the same words, since a shorter list makes any string easier.
    rivals = [bound.run for bound in fair if bound.run.vocabulary == best.run.vocabulary]
    top10 = max((run["string_top10"] for run in rivals), key=lambda estimate: estimate.value)
    sentences.append(
        f"The whole string is among ten guesses in {top10.value:.0f} % of trials (by chance "
        f"{top10.chance:.0f} %)."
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


def at_least(low: float) -> str:
    """Rounded down, so that the claim stays true."""
    return f"{math.floor(low)}" if low >= 1 else f"{math.floor(100 * low) / 100:g}"


def _doubts(group: Sequence[Run], valid: Sequence[Run], runs: Mapping[Cell, Run]) -> list[str]:
    """What keeps a failed attack from meaning anything, and what to run next."""
    doubts = []
    capable = [run for run in valid if run.cell.knowledge == "informed" and run.cell.spec.kind.strong]
    passed = [run for run in capable if not too_weak(run, runs)]
    if not valid:
        doubts.append(f"No row is valid: {group[0].invalid}.")
    if not capable:
        next_one = "convnet" if group[0].vocabulary.words else "asr-tuned"
        doubts.append(f"No strong informed attacker was run: add --attacker {next_one}.")
    elif not passed:
        doubts.append(
            f"The informed attackers are too weak, with under {CONTROL_LEAK} % leak on clean audio: add "
            "training speakers or raise --effort."
        )
    elif not any(run.effort in ("standard", "thorough") for run in passed):
        doubts.append(
            f"Failure at {passed[0].effort} effort shows nothing: run --effort standard, without steps=."
        )
    if group[0].synthetic:
        doubts.append("Failure on synthetic voices shows nothing.")
    if any(run["leak"].speakers < 2 for run in valid):
        doubts.append("One test speaker gives no interval: add speakers.")
    return doubts


def _too_wide(bounds: Sequence[_Bound]) -> list[str]:
    if oracles := [bound for bound in bounds if bound.low > 0]:
        best = max(oracles, key=lambda bound: bound.low)
        return [
            f"Given the word boundaries, {best.run.cell.attacker} recovers at least {at_least(best.low)} %."
        ]
    highest = max((bound.high for bound in bounds), default=0)
    if NEGLIGIBLE_LEAK <= highest < math.inf:
        return [
            f"A leak of up to {math.ceil(highest)} % cannot be ruled out: test more speakers, or use --folds."
        ]
    return []

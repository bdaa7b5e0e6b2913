"""The most useful setting that stays under a limit on the leak."""

import math
from collections.abc import Sequence

from speechleak.auditing.results.records import UtilityResult
from speechleak.auditing.results.verdicts import Verdict, at_most_text
from speechleak.obfuscations.pipeline import CLEAN, Obfuscation

USES = ("speech_activity", "sound_events")


def relative_utility(utility: Sequence[UtilityResult]) -> dict[str, float]:
    """By obfuscation: the mean of its utility figures, each as a percentage of clean audio's."""
    clean = {
        row.measure: row.value
        for row in utility
        if row.obfuscation == CLEAN and row.measure in USES and row.value > 0
    }
    shares: dict[str, list[float]] = {}
    for row in utility:
        if row.measure in clean:
            shares.setdefault(row.obfuscation, []).append(100 * row.value / clean[row.measure])
    return {
        obfuscation: sum(found) / len(found)
        for obfuscation, found in shares.items()
        if len(found) == len(clean)
    }


def recommend(verdicts: Sequence[Verdict], utility: Sequence[UtilityResult], max_leak: float) -> str:
    places = {(verdict.corpus, verdict.modality, verdict.condition) for verdict in verdicts}
    worst: dict[str, float] = {}
    for obfuscation in dict.fromkeys(
        verdict.obfuscation for verdict in verdicts if verdict.obfuscation != CLEAN
    ):
        bounds = [
            v.leak_at_most for v in verdicts if v.obfuscation == obfuscation and v.leak_at_most is not None
        ]
        # A setting that was not tried everywhere, or not well, has no bound.
        if len(bounds) == len(places):
            worst[obfuscation] = max(bounds)
    if not worst:
        return (
            "No setting is recommended, since the audit cannot vouch for an upper bound on any. The verdicts "
            "say why."
        )
    under = [obfuscation for obfuscation, bound in worst.items() if bound < max_leak]
    if not under:
        lowest = min(worst, key=worst.__getitem__)
        return (
            f"No setting is shown to leak under {max_leak:g} %. The nearest is {lowest}, at up to "
            f"{at_most_text(worst[lowest])} %."
        )
    useful = relative_utility(utility)
    best = max(under, key=lambda obfuscation: useful.get(obfuscation, -math.inf))
    assumption = max(verdict.assumption for verdict in verdicts if verdict.obfuscation == best)
    use = (
        f"it keeps {useful[best]:.0f} % of clean audio's utility"
        if best in useful
        else "its utility is unmeasured"
    )
    return (
        f"{Obfuscation.parse(best).describe(full=True)} is the most useful setting under {max_leak:g} %: "
        f"no attacker recovers more than {at_most_text(worst[best])} %, in order or not, and {use}. "
        f"A stronger attacker may exist. {assumption}"
    ).rstrip()

"""The most useful setting that stays under a limit on the leak."""

import math
from collections.abc import Collection, Sequence

from speechleak.auditing.results.records import Search, UtilityResult
from speechleak.auditing.results.verdicts import Verdict, at_most_text, upper_bounds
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


def recommend_in_range(search: Search, found: tuple[str, float] | None) -> str:
    """`found` is the setting that was confirmed, with its bound."""
    limit = f"{search.max_leak:g} %"
    if not search.holding:
        return f"No setting in {search.spec} is shown to leak under {limit}."
    chosen = search.settings[search.holding - 1]
    if not found:
        return (
            f"In {search.spec}, {chosen} seemed to leak under {limit}, but other speakers confirmed neither "
            "it nor a stricter setting."
        )
    milder = f" The milder {chosen} seemed to hold too, but was not confirmed." * (found[0] != chosen)
    return (
        f"In {search.spec}, the mildest setting under {limit} is {found[0]}. Speakers who did not choose it "
        f"confirmed it, with a leak of at most {at_most_text(found[1])} %.{milder}"
    )


def recommend(
    verdicts: Sequence[Verdict],
    utility: Sequence[UtilityResult],
    max_leak: float,
    unconfirmed: Collection[str] = (),
) -> str:
    """The settings that a search only passed through are `unconfirmed`."""
    worst = {name: bound for name, bound in upper_bounds(verdicts).items() if name not in unconfirmed}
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
        f"it keeps {useful[best]:.0f} % of the utility of audio without obfuscation"
        if best in useful
        else "its utility is unmeasured"
    )
    return (
        f"{Obfuscation.parse(best).describe(full=True)} is the most useful setting under {max_leak:g} %: "
        f"its leak is at most {at_most_text(worst[best])} %, in order or not, and {use}. "
        f"A stronger attacker may exist. {assumption}"
    ).rstrip()

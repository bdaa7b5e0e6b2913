"""Verdicts in words that need no background in speech or statistics."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.doubts import without_remedy
from speechleak.auditing.results.records import BITS, STRINGS_FOUND, WORST_TENTH, Run
from speechleak.auditing.results.verdicts import MOSTLY_LUCK, Verdict, at_most_text
from speechleak.base.errors import counted
from speechleak.corpora.trials import Chain, Continuous, Conversation, Single, parse_modality
from speechleak.metrics.figures import LEAKS
from speechleak.metrics.intervals import Estimate, Leak
from speechleak.obfuscations.pipeline import Obfuscation

_SEVERITY = ("leaks", "inconclusive", "no leak found")
_MEANINGS = {
    "leaks": "Sensitive words get through.",
    "inconclusive": "This audit cannot tell whether the words are hidden, so do not rely on it yet.",
    "no leak found": "No attacker here recovered the words. That is evidence, not proof.",
}
_WORTH_TELLING = 5  # In words of a hundred.


@dataclass(frozen=True)
class Answer:
    """One obfuscation, judged by the worst of its verdicts."""

    name: str
    spec: str
    method: str
    verdict: str
    meaning: str
    findings: list[tuple[str, str]]
    """A kind of trial, and what the attackers get there."""
    strength: str
    weaknesses: list[str]


def answers(audit: Audit) -> list[Answer]:
    by_obfuscation = defaultdict(list)
    for verdict in audit.verdicts_on_methods:
        by_obfuscation[verdict.obfuscation].append(verdict)
    return [_answer(audit, verdicts) for verdicts in by_obfuscation.values()]


def _answer(audit: Audit, verdicts: Sequence[Verdict]) -> Answer:
    ranked = sorted(verdicts, key=lambda v: (_SEVERITY.index(v.verdict), -(v.leak_at_least or 0)))
    worst, obfuscation = ranked[0], Obfuscation.parse(ranked[0].obfuscation)
    # The worst of the strings too, since a secret is a string.
    string = next((verdict for verdict in ranked if verdict.strongest.string_length > 1), worst)
    shown = [string, *[worst] * (worst is not string)]
    corpora = len({verdict.corpus for verdict in audit.verdicts}) > 1
    bounds = [verdict.leak_at_most for verdict in verdicts if verdict.leak_at_most is not None]
    strength = [_strength(audit, worst)]
    if len(bounds) == len(verdicts) and max(bounds) < 95:
        strength.append(
            f"Even with more speech to learn from, it should get at most {at_most_text(max(bounds))} of 100 "
            "words that luck would miss."
        )
    return Answer(
        audit.name_of(worst.obfuscation),
        obfuscation.describe(full=True),
        obfuscation.explain(),
        worst.verdict,
        _MEANINGS[worst.verdict],
        [(trials_of(v) + f" ({v.corpus})" * corpora, finding) for v in shown if (finding := _finding(v))],
        " ".join(strength),
        list(dict.fromkeys(each for v in ranked for each in (*map(without_remedy, v.doubts), *v.remarks))),
    )


def words_right(leak: Estimate) -> tuple[str, str]:
    """Of a hundred, and by luck."""
    assert isinstance(leak, Leak)
    return of_a_hundred(100 - leak.missed.value), of_a_hundred(100 - leak.error_by_chance)


def order_aside(verdict: Verdict) -> Estimate | None:
    """The best bag leak, if it is clearly above the best leak."""
    leak, bag = ((verdict.best(metric) or verdict.strongest)[metric] for metric in LEAKS)
    return bag if bag.value > leak.value + _WORTH_TELLING else None


def of_a_hundred(percent: float) -> str:
    """Only all is 100, and only none is 0."""
    if percent < 1e-9 or percent > 100 - 1e-9:
        return f"{percent:z.0f}"
    if percent < 0.95:
        return f"{percent:.1g}" if percent >= 0.001 else "under 0.001"
    return f"{min(percent, 99):.0f}"


def _nouns(run: Run) -> tuple[str, str]:
    """What its words and strings are called."""
    if not (run.vocabulary.words and set(run.vocabulary.words) <= set(run.vocabulary.digits)):
        return "words", "string"
    return "digits", "PIN" if (run.counts.out_of["leak"] == 4).all() else "number"


def _finding(verdict: Verdict) -> str:
    if not (run := verdict.best("leak")):
        return ""
    (words, string), (right, luck) = _nouns(run), words_right(run["leak"])
    sentences = [f"The best attacker gets {right} of 100 {words} right (by luck, {luck})."]
    if bag := order_aside(verdict):
        sentences.append("Order aside, it gets {} (by luck, {}).".format(*words_right(bag)))
    if run.vocabulary.words and run.string_length > 1 and run.luck(3) < MOSTLY_LUCK:
        first, third = (
            of_a_hundred((verdict.best(m) or run)[m].value) for m in ("string_top1", "string_top3")
        )
        tries = "a bank's three tries" if string == "PIN" else "three tries"
        sentences.append(
            f"It has the whole {string} at the first try in {first} of 100 cases, and within {tries} in "
            f"{third} (by luck, {of_a_hundred(run.luck(3))})."
        )
    if best := verdict.best(STRINGS_FOUND):
        sentences.append(
            "Allowed one false alarm in ten minutes of talk, it finds "
            f"{of_a_hundred(best[STRINGS_FOUND].value)} of 100 whole."
        )
    if best := verdict.best(BITS):
        bits = best[BITS].value
        gains = (
            f"gains at least {math.floor(10 * bits) / 10:.1f}" if bits >= 0.1 else "is not shown to gain any"
        )
        sentences.append(f"It {gains} of the secret's {best.secret_bits:.1f} bits.")
    if WORST_TENTH in run.metrics:
        sentences.append(
            f"From the worst-protected tenth of the speakers it gets {words_right(run[WORST_TENTH])[0]} of "
            f"100 {words}."
        )
    return " ".join(sentences)


def _strength(audit: Audit, verdict: Verdict) -> str:
    run = verdict.strongest
    if run.cell.knowledge == "ignorant":
        practice = "has not practised on this method"
    elif run.training_speakers:
        practice = f"practised on this method with {counted(run.training_speakers, 'real speaker')}"
    else:
        practice = "practised on this method"
    sentence = f"The best attacker, {run.cell.attacker}, {practice}."
    if (control := audit.runs.get(run.cell.control)) and control is not run:
        sentence += f" Without the obfuscation it gets {words_right(control['leak'])[0]} of 100."
    return sentence


def trials_of(verdict: Verdict) -> str:
    modality = parse_modality(verdict.modality)
    if isinstance(modality, Chain):
        kind = f"strings of {modality.length} words with pauses of {modality.pause_ms:g} milliseconds"
        kind += f", each heard {modality.hearings} times" * (modality.hearings > 1)
    elif isinstance(modality, Conversation):
        kind = f"strings{f' of {modality.length} words' * bool(modality.length)} somewhere in other talk"
    elif isinstance(modality, Continuous):
        kind = "strings somewhere in long recordings"
    else:
        kind = "single words" if isinstance(modality, Single) else "recordings as they are"
    noise = " in faint room noise" * (getattr(modality, "gap", "") == "room")
    return f"{kind}{noise}" + f" ({verdict.condition})" * bool(verdict.condition)


def doubts_by_setting(audit: Audit) -> dict[str, str]:
    """Each doubt and remark once, with the settings that it is about unless that is all of them."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for verdict in audit.verdicts_on_methods:
        for sentence in (*verdict.doubts, *verdict.remarks):
            names[sentence][audit.name_of(verdict.obfuscation)] = None
    settings = len({verdict.obfuscation for verdict in audit.verdicts_on_methods})
    return {sentence: "; ".join(own) * (len(own) < settings) for sentence, own in names.items()}

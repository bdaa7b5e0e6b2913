"""What an audit tested, and what it says nothing about."""

from collections.abc import Iterable

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.records import Run
from speechleak.base.errors import counted
from speechleak.corpora.trials import Searched, parse_modality
from speechleak.metrics.languages import is_english
from speechleak.metrics.numbers import DIGITS
from speechleak.report.sentences import trials_of

_MOST_NAMED = 20


def tested(audit: Audit) -> dict[str, str]:
    runs = list(audit.runs.values())
    corpora = {
        run.cell.corpus: [each for each in runs if each.cell.corpus == run.cell.corpus] for run in runs
    }
    conditions = (verdict.condition or "as recorded, with nothing added" for verdict in audit.verdicts)
    return {
        "Words": _joined(_words(own) + f" ({name})" * (len(corpora) > 1) for name, own in corpora.items()),
        "Language": _joined(map(_language, corpora.values())),
        "Speakers": _joined(_speakers(name, own) for name, own in corpora.items()),
        "Speech": _joined(
            trials_of(verdict).removesuffix(f" ({verdict.condition})") for verdict in audit.verdicts
        ),
        "Conditions": _joined(conditions),
    }


def untested(audit: Audit) -> list[str]:
    runs = list(audit.runs.values())
    modalities = [parse_modality(run.cell.modality) for run in runs]
    conditions = {run.cell.condition.removesuffix("known speakers") for run in runs}
    said, lists_only = _said(runs), all(run.vocabulary.words for run in runs)
    digits = runs[0].vocabulary.digits
    missing = [digit for digit in digits if digit not in said]
    gaps = {
        f"The digits {_named(missing)}": lists_only and 0 < len(missing) < len(digits),
        "Names, addresses and all other words": lists_only,
        "PINs and phone numbers": not any(run.vocabulary.words for run in runs),
        "A number inside a conversation": not any(isinstance(each, Searched) for each in modalities),
        "A number that is said more than once": all(getattr(each, "hearings", 1) == 1 for each in modalities),
        "Added noise, rooms and distance" if conditions == {""} else "Other conditions": True,
        "Other languages": True,
        "Whether a speaker can be recognised": not any(row.measure == "speaker_eer" for row in audit.utility),
    }
    return [gap for gap, is_open in gaps.items() if is_open]


def _said(runs: Iterable[Run]) -> list[str]:
    """The sensitive words of the trials, in their list's order."""
    said: dict[str, None] = {}
    for run in runs:
        spoken = {word for words in run.words[0] for word in words}
        said |= dict.fromkeys(word for word in run.vocabulary.words or () if word in spoken)
    return list(said)


def _words(runs: list[Run]) -> str:
    if not (words := _said(runs)):
        return "every word of read sentences"
    if set(words) == set(runs[0].vocabulary.digits):
        return "the ten digits"
    return f"only {counted(len(words), 'word')}: {_named(words)}"


def _language(runs: list[Run]) -> str:
    """English is also what a study says when it names no language."""
    if not is_english(language := runs[0].vocabulary.language):
        return f"the one with the code {language}"
    words = _said(runs)
    return "English" if words and set(words) <= set(DIGITS) else "taken for English"


def _speakers(corpus: str, runs: list[Run]) -> str:
    count = len({speaker for run in runs for speaker in run.speakers})
    known = any(run.cell.condition.endswith("known speakers") for run in runs)
    return (
        f"{counted(count, 'synthetic voice' if runs[0].synthetic else 'speaker')} from {corpus}, whom the "
        f"attackers had {'heard before' if known else 'never heard'}"
    )


def _named(words: list[str]) -> str:
    more = len(words) - _MOST_NAMED
    return ", ".join(words[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


def _joined(phrases: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(phrases))

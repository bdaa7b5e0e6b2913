"""Confusion matrices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.breakdowns import aligned
from speechleak.report.tables import place_of

_MOST_WORDS = 20


@dataclass(frozen=True)
class Confusion:
    title: str
    heard: list[str]
    rows: dict[str, list[int]]
    """By spoken word: how often, in percent, each word was heard for it."""


def confusions(audit: Audit) -> Iterator[Confusion]:
    for verdict in audit.verdicts_on_methods:
        run = verdict.strongest
        if run.vocabulary.words and len(run.vocabulary.words) <= _MOST_WORDS and not run.invalid:
            pairs = Counter((word, heard or "–") for _, _, word, heard in aligned(run))
            heard = [*run.vocabulary.words, *["–"] * any(word == "–" for _, word in pairs)]
            counts = {word: [pairs[word, other] for other in heard] for word in run.vocabulary.words}
            rows = {
                word: [round(100 * count / sum(row)) for count in row]
                for word, row in counts.items()
                if any(row)
            }
            place = place_of(verdict.corpus, verdict.modality, verdict.condition)
            yield Confusion(
                f"{run.cell.who} against {audit.name_of(verdict.obfuscation)}: {place}", heard, rows
            )

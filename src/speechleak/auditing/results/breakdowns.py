"""Who and what a mean hides: one attacker's errors by word, position, attribute and speaker."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from speechleak.auditing.results.records import Cell, Run
from speechleak.metrics.figures import by_speaker, figure, rate
from speechleak.metrics.intervals import Estimate

COLUMNS = (*Cell._fields, "by", "group", "drer", "ci_low", "ci_high", "words", "speakers", "chance")
_MOST_GROUPS = 50


def break_down(run: Run, attributes: Mapping[str, Mapping[str, str]]) -> list[dict[str, Any]]:
    """`attributes` are by trial. Speakers come worst-protected first."""
    return [
        dict(
            zip(
                COLUMNS,
                (
                    *run.cell,
                    by,
                    group,
                    drer.value,
                    drer.ci_low,
                    drer.ci_high,
                    words,
                    drer.speakers,
                    drer.chance,
                ),
                strict=True,
            )
        )
        for by, group, drer, words in (
            *_by_word_and_position(run),
            *_by_attribute(run, attributes),
            *_by_speaker(run),
        )
    ]


def aligned(run: Run) -> Iterator[tuple[str, int, str, str | None]]:
    """For every sensitive word: speaker, position, the word, and what the guess has in its place."""
    for speaker, reference, ranked in zip(run.speakers, *run.words, strict=True):
        spoken, guessed = run.vocabulary.sensitive(reference), run.vocabulary.sensitive(ranked[0])
        for step in Levenshtein.opcodes(spoken, guessed):
            for offset, position in enumerate(range(step.src_start, step.src_end)):
                yield (
                    speaker,
                    position + 1,
                    spoken[position],
                    None if step.tag == "delete" else guessed[step.dest_start + offset],
                )


def _by_word_and_position(run: Run) -> Iterator[tuple[str, str, Estimate, int]]:
    if not run.vocabulary.words:
        return
    # By chance a word is hit as often as any, and more often the more often it is guessed.
    guessed = Counter(word for ranked in run.words[1] for word in run.vocabulary.sensitive(ranked[0]))
    spoken = Counter(word for words in run.words[0] for word in run.vocabulary.sensitive(words))
    usual = sum(guessed[word] * times for word, times in spoken.items()) / spoken.total()
    hit = 1 - (run["drer"].chance or 0) / 100
    missed = defaultdict(list)
    for speaker, position, word, heard in aligned(run):
        chance = 1 - min(1, hit * guessed[word] / usual) if usual else 1
        for key in (("word", word), ("position", str(position))):
            missed[key].append((speaker, word != heard, chance))
    positions = range(1, run.string_length + 1) if run.string_length > 1 else ()
    for by, group in [
        *(("word", word) for word in run.vocabulary.words),
        *(("position", str(p)) for p in positions),
    ]:
        if found := missed[by, group]:
            speakers, errors, chances = zip(*found, strict=True)
            yield (
                by,
                group,
                rate(
                    "drer",
                    by_speaker(speakers, np.array(errors, float), np.ones(len(found)), np.array(chances)),
                ),
                len(found),
            )


def _by_attribute(
    run: Run, attributes: Mapping[str, Mapping[str, str]]
) -> Iterator[tuple[str, str, Estimate, int]]:
    described = [attributes.get(guessed.trial, {}) for guessed in run.guesses]
    for attribute in sorted({key for facts in described for key in facts}):
        values = np.array([facts.get(attribute, "unknown") for facts in described])
        if 1 < len(groups := np.unique(values)) <= _MOST_GROUPS:
            for group in groups:
                words = int(run.counts.out_of["drer"][values == group].sum())
                yield attribute, str(group), figure("drer", run.counts, run.speakers, values == group), words


def _by_speaker(run: Run) -> list[tuple[str, str, Estimate, int]]:
    tables = (run.counts.counted, run.counts.out_of, run.counts.by_chance)
    sums = by_speaker(run.speakers, *(table["drer"] for table in tables))
    rows = [
        (
            "speaker",
            speaker,
            Estimate(100 * float(missed / words), 0, 1, chance=100 * float(chance / words)),
            int(words),
        )
        for speaker, (missed, words, chance) in zip(sorted(set(run.speakers)), sums, strict=True)
    ]
    return sorted(rows, key=lambda row: (row[2].value, -row[3]))

"""Scoring texts for an attacker that knows the word list and the number of words."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from speechleak.attackers.interface import Intercept
from speechleak.audio.releases import Release
from speechleak.metrics.vocabulary import Vocabulary, Words

Scorer = Callable[[Sequence[Release], Sequence[Sequence[Words]]], Iterable[list[float]]]
"""For each release, the log-probability of each of its transcripts."""


def score_known_length(
    scorer: Scorer, vocabulary: Vocabulary, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]
) -> Iterator[list[float]]:
    """Only a text's sensitive words count. With another number of them than was spoken it is impossible."""
    strings = [[vocabulary.sensitive(vocabulary.normalise(text)) for text in asked] for asked in texts]
    possible = [
        [string for string in asked if len(string) == intercept.word_count]
        for intercept, asked in zip(intercepts, strings, strict=True)
    ]
    scores = scorer([intercept.release for intercept in intercepts], possible)
    for asked, scored, found in zip(strings, possible, scores, strict=True):
        by_string = dict(zip(scored, found, strict=True))
        yield [by_string.get(string, -math.inf) for string in asked]

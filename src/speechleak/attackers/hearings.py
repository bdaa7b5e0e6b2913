"""One guess from several hearings of a string. Their log-probabilities add up."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from speechleak.attackers.fusion import Scores, log_probabilities
from speechleak.attackers.interface import (
    CANDIDATES,
    Attacker,
    Candidate,
    Intercept,
    ScoringAttacker,
    guesses_of,
)
from speechleak.attackers.word_search import likeliest_choices
from speechleak.base.errors import SpeechleakError
from speechleak.metrics.vocabulary import Vocabulary, Words

_ROUNDS, _MOST_WORDS = 2, 12
# The share of hearings that mislead, as where a shuffle has left the words in another order.
_MISLEADING = 0.02


def guess_together(
    attacker: Attacker, vocabulary: Vocabulary, trials: Sequence[Sequence[Intercept]]
) -> list[list[Candidate]]:
    """The string that all hearings favour may be in no one's list, so neighbours are scored too."""
    intercepts = [intercept for hearings in trials for intercept in hearings]
    guesses = iter(guesses_of(attacker, intercepts))
    searches = [
        _Search([_listed(next(guesses), vocabulary) for _ in hearings], hearings[0].word_count, vocabulary)
        for hearings in trials
    ]

    def score(wanted: list[list[Words]]) -> None:
        new = [
            [s for s in dict.fromkeys(strings) if s not in search.totals]
            for search, strings in zip(searches, wanted, strict=True)
        ]
        asked = [
            (listed, strings)
            for search, strings in zip(searches, new, strict=True)
            for listed in search.listed
        ]
        if isinstance(attacker, ScoringAttacker):
            found = iter(attacker.score(intercepts, [list(map(" ".join, strings)) for _, strings in asked]))
        else:
            found = (log_probabilities(*each, len(vocabulary.words or ())) for each in asked)
        for search, strings in zip(searches, new, strict=True):
            search.add(strings, [next(found) for _ in search.listed])

    score([[string for listed in search.listed for string in listed] for search in searches])
    for _ in range(_ROUNDS):
        centres = [search.ranked()[0][0] for search in searches]
        score(list(map(_Search.neighbours, searches, centres, strict=True)))
        score(list(map(_Search.combinations, searches, centres, strict=True)))
    return [[Candidate(" ".join(string), total) for string, total in search.ranked()] for search in searches]


def _listed(candidates: Sequence[Candidate], vocabulary: Vocabulary) -> Scores:
    """Plain strings are each taken for half as likely as the one before."""
    return {
        vocabulary.sensitive(vocabulary.normalise(each.text)): (
            -rank * math.log(2) if each.log_probability is None else each.log_probability
        )
        for rank, each in reversed(list(enumerate(candidates, 1)))
    }


class _Search:
    def __init__(self, listed: list[Scores], length: int, vocabulary: Vocabulary) -> None:
        words = vocabulary.words or ()
        heard = [word for scores in listed for string in reversed(scores) for word in string]
        self.listed, self.words = listed, list(dict.fromkeys([*heard, *words]))[:_MOST_WORDS]
        self.floor = math.log(_MISLEADING) - length * math.log(len(words))
        self.totals: Scores = {}

    def add(self, strings: list[Words], by_hearing: list[list[float]]) -> None:
        totals = np.logaddexp(by_hearing, self.floor).sum(axis=0)
        if np.isnan(totals).any():
            raise SpeechleakError("It gave scores that are not numbers, so there is no result.")
        self.totals |= zip(strings, totals.tolist(), strict=True)

    def ranked(self) -> list[tuple[Words, float]]:
        whole = np.logaddexp.reduce(list(self.totals.values()))
        best = sorted(self.totals, key=self.totals.__getitem__, reverse=True)[:CANDIDATES]
        return [(string, float(self.totals[string] - whole)) for string in best]

    def neighbours(self, centre: Words) -> list[Words]:
        """Every string that differs from it in at most one word, position by position."""
        return [
            (*centre[:place], word, *centre[place + 1 :])
            for place, word in product(range(len(centre)), self.words)
        ]

    def combinations(self, centre: Words) -> list[Words]:
        """The best of its neighbours' changes, made together."""
        table = np.reshape(
            [self.totals[string] for string in self.neighbours(centre)], (len(centre), len(self.words))
        )
        return [tuple(self.words[index] for index in string) for string, _ in likeliest_choices(table)]

"""`fused`: a weighted sum of several attackers' log-probabilities, over all that any of them guessed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from speechleak.attackers.interface import CANDIDATES
from speechleak.audio.releases import Array
from speechleak.metrics.vocabulary import Words

Scores = dict[Words, float]
"""One attacker's candidates for one trial, with their log-probabilities."""

_FLOOR = 1e-4
_PULL = 2


def fit_weights(trials: Sequence[Sequence[Scores]], references: Sequence[Words], words: int) -> Array:
    """Those under which the validation trials' true strings are likeliest. None is negative."""
    from scipy.optimize import minimize  # Slow to import.

    tables = [_table(trial, [truth], words)[1] for trial, truth in zip(trials, references, strict=True)]

    def loss(weights: Array) -> tuple[float, Array]:
        # Without a pull towards 0, an attacker that makes no error here would get an endless weight.
        value, gradient = _PULL * weights @ weights / 2, _PULL * weights
        for table in tables:
            log_probs = _normalised(table @ weights)
            value, gradient = value - log_probs[0], gradient + np.exp(log_probs) @ table - table[0]
        return value, gradient

    count = len(trials[0])
    return minimize(loss, np.full(count, 1 / count), jac=True, bounds=[(1e-3, None)] * count).x


def fuse(trial: Sequence[Scores], weights: Array, words: int) -> list[tuple[Words, float]]:
    """The likeliest first. `words` is the size of the word list."""
    strings, table = _table(trial, [], words)
    log_probs = _normalised(table @ weights)
    return [
        (strings[place], float(log_probs[place]))
        for place in np.argsort(-log_probs, kind="stable")[:CANDIDATES]
    ]


def _table(trial: Sequence[Scores], first: list[Words], words: int) -> tuple[list[Words], Array]:
    """All the candidates, and candidates × attackers: their log-probabilities."""
    strings = list(dict.fromkeys([*first, *(string for scores in trial for string in scores)]))
    return strings, np.column_stack([log_probabilities(scores, strings, words) for scores in trial])


def log_probabilities(scores: Scores, strings: Sequence[Words], words: int) -> list[float]:
    """A string that the attacker did not list is scored word by word, from those that it did."""
    shares: dict[tuple[int, str], float] = defaultdict(float)
    for string, score in scores.items():
        for place in enumerate(string):
            shares[place] += np.exp(score)
    unlisted = max(1 - np.exp(list(scores.values())).sum(), _FLOOR) / words

    def word_by_word(string: Words) -> float:
        return min(*scores.values(), sum(np.log(shares[place] + unlisted) for place in enumerate(string)))

    return [
        max(scores.get(string, word_by_word(string)), max(len(string), 1) * np.log(_FLOOR / words))
        for string in strings
    ]


def _normalised(scores: Array) -> Array:
    return scores - np.logaddexp.reduce(scores)

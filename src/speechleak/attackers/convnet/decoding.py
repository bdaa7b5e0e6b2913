"""Decoders for the network's output. Validation speakers decide which one suits the obfuscation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import lgamma
from typing import NamedTuple, Protocol

import numpy as np

from speechleak.attackers.convnet.spotting import Spotting
from speechleak.attackers.interface import CANDIDATES
from speechleak.attackers.word_search import CtcSearch, Ranked, word_counts
from speechleak.audio.releases import Array

_COUNT_VARIANCE, _COUNTS_TRIED = 0.25, 3


class Posteriors(NamedTuple):
    log_probs: Array
    """Frames × (blank and words)."""
    log_shares: Array
    """Each word's share of the whole release."""
    windows: Sequence[Array] = ()
    """Where the string lies in other talk: the log-probabilities of each window, heard on its own."""
    compact: bool = False
    """Its words follow one another without talk in between."""


class Decoder(Protocol):
    def best(self, posteriors: Posteriors, count: int) -> Ranked: ...

    def log_probabilities(self, posteriors: Posteriors, strings: Sequence[Sequence[int]]) -> list[float]:
        """Each among the strings of its length."""


@dataclass(frozen=True)
class Ordered:
    direction: int
    """1 reads the release forwards, and -1 backwards."""

    def best(self, posteriors: Posteriors, count: int) -> Ranked:
        ranked = _search(posteriors, count).best()[:CANDIDATES]
        return [(string[:: self.direction], score) for string, score in ranked]

    def log_probabilities(self, posteriors: Posteriors, strings: Sequence[Sequence[int]]) -> list[float]:
        search = cache(partial(_search, posteriors))
        return [
            search(len(each)).log_probability([[word] for word in each[:: self.direction]])
            for each in strings
        ]


def best_of_any_length(decoder: Decoder, posteriors: Posteriors) -> Ranked:
    """Their probabilities leave room for there being no word at all."""
    shares = word_counts(posteriors.log_probs, _spellings(posteriors))
    counts = 1 + np.argsort(-shares[1:])[:_COUNTS_TRIED]
    ranked = [
        (string, score + shares[count])
        for count in counts.tolist()
        for string, score in decoder.best(posteriors, count)
    ]
    return sorted(ranked, key=lambda each: -each[1])[:CANDIDATES]


def _spellings(posteriors: Posteriors) -> list[list[int]]:
    return [[word + 1] for word in range(len(posteriors.log_shares))]


def _search(posteriors: Posteriors, count: int) -> CtcSearch | Spotting:
    spellings = _spellings(posteriors)
    if posteriors.windows:
        return Spotting(posteriors.windows, spellings, count, posteriors.compact)
    # For a single word both heads answer the same question, so both count.
    return CtcSearch(posteriors.log_probs, spellings, count, posteriors.log_shares if count == 1 else 0)


class Unordered:
    """Each word's count is normal around its share, and all orders of the words are equally likely."""

    def best(self, posteriors: Posteriors, count: int) -> Ranked:
        if count == 1:
            return FORWARDS.best(posteriors, count)
        expected, words = count * np.exp(posteriors.log_shares), []
        for _ in range(count):
            words.append(int(expected.argmax()))
            expected[words[-1]] -= 1
        rng, score = np.random.default_rng(0), self.log_probabilities(posteriors, [words])[0]
        orders = dict.fromkeys(tuple(rng.permutation(words).tolist()) for _ in range(4 * CANDIDATES))
        return [(order, score) for order in orders][:CANDIDATES]

    def log_probabilities(self, posteriors: Posteriors, strings: Sequence[Sequence[int]]) -> list[float]:
        # The bag head cannot tell whether other talk holds a string at all.
        there = cache(
            lambda count: (
                _search(posteriors, count).log_probability([range(len(posteriors.log_shares))] * count)
                if posteriors.windows
                else 0
            )
        )
        return [
            there(len(each)) + self._given_a_string(posteriors, each)
            if len(each) > 1
            else FORWARDS.log_probabilities(posteriors, [each])[0]
            for each in strings
        ]

    def _given_a_string(self, posteriors: Posteriors, string: Sequence[int]) -> float:
        count = len(string)
        expected = count * np.exp(posteriors.log_shares.astype(float))
        log_weights = -((np.arange(count + 1) - expected[:, None]) ** 2) / (2 * _COUNT_VARIANCE)
        # Multiplying one polynomial a word sums the weights of all the bags of each size.
        totals = np.ones(1)
        for weights in np.exp(log_weights):
            totals = np.convolve(totals, weights)[: count + 1]
        times = np.bincount(string, minlength=len(expected))
        log_orders = lgamma(count + 1) - sum(lgamma(each + 1) for each in times[times > 1])
        return float(log_weights[range(len(times)), times].sum() - np.log(totals[count]) - log_orders)


FORWARDS = Ordered(1)
DECODERS: tuple[Decoder, ...] = (FORWARDS, Ordered(-1), Unordered())

"""Ways to read a word network's output. Validation speakers decide which one suits the device."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from speechleak.attackers.word_search import CANDIDATES, best_strings
from speechleak.audio.releases import Array

Strings = list[tuple[int, ...]]


class Posteriors(NamedTuple):
    log_probs: Array
    """Frames × (blank and words)."""
    log_shares: Array
    """Each word's share of the whole release."""


def forwards(heard: Posteriors, count: int) -> Strings:
    ranked = best_strings(heard.log_probs, [[word + 1] for word in range(len(heard.log_shares))], count)
    if count == 1:  # Both heads answer the same question, so both get a say.
        ranked.sort(key=lambda found: -(found[1] + heard.log_shares[found[0][0]]))
    return [string for string, _ in ranked[:CANDIDATES]]


def backwards(heard: Posteriors, count: int) -> Strings:
    return [string[::-1] for string in forwards(heard, count)]


def unordered(heard: Posteriors, count: int) -> Strings:
    """The likeliest words, in arbitrary orders."""
    if count == 1:
        return forwards(heard, count)
    expected, words = count * np.exp(heard.log_shares), []
    for _ in range(count):
        words.append(int(expected.argmax()))
        expected[words[-1]] -= 1
    rng = np.random.default_rng(0)
    return list(dict.fromkeys(tuple(rng.permutation(words).tolist()) for _ in range(4 * CANDIDATES)))[
        :CANDIDATES
    ]


Decoder = Callable[[Posteriors, int], Strings]
DECODERS: tuple[Decoder, ...] = (forwards, backwards, unordered)

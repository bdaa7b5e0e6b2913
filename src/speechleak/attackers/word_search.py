"""Strings of a known number of words, ranked and scored by a model's output."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np

from speechleak.attackers.interface import CANDIDATES
from speechleak.audio.releases import Array
from speechleak.base.errors import SpeechleakError

Ranked = list[tuple[tuple[int, ...], float]]
"""Strings of word indices, the likeliest first, each with its log-probability."""

_BEAM = 16
_IMPOSSIBLE, _NEGLIGIBLE = -1e9, 15


class CtcSearch:
    """A CTC model's probabilities of strings, given that they have `count` words.

    `log_probs` is frames × labels, and label 0 is the blank. A string holds indices into `spellings`.
    `log_weights` multiply each word's probability. Before and after the string there are only blanks, unless
    `outside` says how likely each frame is there, given its log-probabilities.
    """

    def __init__(
        self,
        log_probs: Array,
        spellings: Sequence[Sequence[int]],
        count: int,
        log_weights: Array | float = 0,
        outside: Callable[[Array], Array] | None = None,
    ) -> None:
        frames = _checked(log_probs).astype(float).clip(-60)
        # A release with too few frames for the words is read more slowly.
        needed = count * (2 * max(map(len, spellings)) + 1)
        self.frames = frames.repeat(-(-needed // len(frames)), axis=0)
        self.spellings, self.count, self.log_weights = spellings, count, log_weights
        self.forward = _Lattice(self.frames, spellings, log_weights)
        # For each time, the log-probability that the frames before it, or after it, lie outside the string.
        self.before = np.append(0, outside(self.frames).cumsum()) if outside else self.forward.blanks
        only_at_the_end = np.append(np.full(len(self.frames), _IMPOSSIBLE), 0)
        self.after = self.before[-1] - self.before if outside else only_at_the_end
        # Strings that are scored together mostly begin alike.
        self._continued: dict[tuple[tuple[int, ...], ...], Array] = {}

    def best(self) -> Ranked:
        """A beam search that adds one word at a time.

        It looks ahead by the summed probability of all possible endings, so it hardly ever drops the right
        beginning.
        """
        backward = _Lattice(self.frames[::-1], [word[::-1] for word in self.spellings], self.log_weights)
        # For each position from the last: words × time, from that word's first frame to the release's end.
        endings = [backward.onto_words(backward.paused(self.after[::-1]))]
        for _ in range(self.count - 1):
            endings.append(backward.onto_words(backward.paused(np.logaddexp.reduce(endings[-1]))))
        strings: list[tuple[int, ...]] = [()]
        reached = self.before[None]
        for ending in endings[::-1]:
            joined = reached[:, None] + ending[:, ::-1]
            odds = np.exp(joined - joined.max()).sum(axis=2)
            beams, words = np.divmod(np.argsort(-odds.ravel(), kind="stable")[:_BEAM], len(self.spellings))
            strings = [(*strings[beam], word) for beam, word in zip(beams, words.tolist(), strict=True)]
            reached = self.forward.paused(self.forward.onto_words(reached[beams], words))
        scores = (self._ended(reached) - self._total).tolist()
        return sorted(zip(strings, scores, strict=True), key=lambda each: -each[1])

    def log_probability(self, string: Sequence[Sequence[int]]) -> float:
        """Each position names the spellings that count for its word."""
        return self._summed(string) - self._total

    @property
    def log_odds(self) -> float:
        """That there is a string, against there being none."""
        return self._total - float(self.before[-1])

    @cached_property
    def _total(self) -> float:
        return self._summed([range(len(self.spellings))] * self.count)

    def _summed(self, string: Sequence[Sequence[int]]) -> float:
        path = self.before
        beginning: tuple[tuple[int, ...], ...] = ()
        for choices in map(tuple, string):
            if beginning not in self._continued:
                self._continued[beginning] = self.forward.onto_words(path)
            path = self.forward.paused(np.logaddexp.reduce(self._continued[beginning][list(choices)]))
            beginning += (choices,)
        return float(self._ended(path))

    def _ended(self, paths: Array) -> Array:
        return np.logaddexp.reduce(paths + self.after, axis=-1)


def word_counts(log_probs: Array, spellings: Sequence[Sequence[int]]) -> Array:
    """A CTC model's log-probabilities that there are 0, 1, 2, … words, as far as they matter."""
    frames = _checked(log_probs).astype(float).clip(-60)
    lattice = _Lattice(frames, spellings, 0)
    path, totals = lattice.blanks, [lattice.blanks[-1]]
    while len(totals) < 2 or totals[-1] > max(totals) - _NEGLIGIBLE:
        path = lattice.paused(np.logaddexp.reduce(lattice.onto_words(path)))
        totals.append(path[-1])
    return np.array(totals) - np.logaddexp.reduce(totals)


def _checked(log_probs: Array) -> Array:
    if np.isnan(log_probs).any():
        raise SpeechleakError("The model gave values that are not numbers, so there is no result.")
    return log_probs


class _Lattice:
    """Holds paths as arrays over time: the log-probability of having said their words within t frames."""

    def __init__(self, frames: Array, spellings: Sequence[Sequence[int]], log_weights: Array | float) -> None:
        self.sums = np.concatenate([np.zeros((1, frames.shape[1])), frames.cumsum(axis=0)]).T
        self.blanks = self.sums[0]
        self.log_weights = np.broadcast_to(log_weights, len(spellings))
        self.lengths = np.array(list(map(len, spellings)))
        self.labels = np.array(list(zip_longest(*spellings, fillvalue=0))).T

    def onto_words(self, paths: Array, words: Array | None = None) -> Array:
        """Words × time: each path continued to its word's last label, or one path to that of every word."""
        words = np.arange(len(self.labels)) if words is None else words
        labels = self.labels[words]
        on_label = _stay(paths, self.sums[labels[:, 0]])
        for position in range(1, self.lengths[words].max()):
            rows = self.lengths[words] > position
            # Only a doubled letter needs a blank in between.
            differs = (labels[rows, position] != labels[rows, position - 1])[:, None]
            entry = np.logaddexp(self.paused(on_label[rows]), np.where(differs, on_label[rows], -np.inf))
            on_label[rows] = _stay(entry, self.sums[labels[rows, position]])
        return on_label + self.log_weights[words, None]

    def paused(self, paths: Array) -> Array:
        """Each path followed by at least one blank."""
        return _stay(paths, self.blanks)


def _stay(entry: Array, sums: Array) -> Array:
    """CTC's recursion for one state, in closed form: enter at some frame, then repeat its label."""
    stayed = np.logaddexp.accumulate((entry - sums)[..., :-1], axis=-1) + sums[..., 1:]
    return np.concatenate([np.full((*stayed.shape[:-1], 1), _IMPOSSIBLE), stayed], axis=-1)


def likeliest_choices(log_probs: Array) -> Ranked:
    """Ranked strings, given positions × words of log-probabilities that do not depend on each other."""
    strings, scores = np.zeros((1, 0), int), np.zeros(1)
    for position in _checked(log_probs):
        totals = (scores[:, None] + position).ravel()
        kept = np.argsort(-totals, kind="stable")[:CANDIDATES]
        strings, scores = (
            np.column_stack([strings[kept // len(position)], kept % len(position)]),
            totals[kept],
        )
    return list(zip(map(tuple, strings.tolist()), scores.tolist(), strict=True))

"""The likeliest strings of a known number of words, given a CTC model's output."""

from collections.abc import Sequence

import numpy as np

from speechleak.audio.releases import Array

CANDIDATES = 10
_BEAM = 16
_IMPOSSIBLE = -1e9


def best_strings(
    log_probs: Array, spellings: Sequence[Sequence[int]], count: int
) -> list[tuple[tuple[int, ...], float]]:
    """Ranked strings of `count` indices into `spellings`, each with its log-probability.

    `log_probs` is frames × labels, and label 0 is the blank. A beam search adds one word at a time. It looks
    ahead by the summed probability of all possible endings, so it hardly ever drops the right beginning.
    """
    frames = log_probs.astype(float).clip(-60)
    # A release with too few frames for the words is read more slowly.
    needed = count * (2 * max(map(len, spellings)) + 1)
    frames = frames.repeat(-(-needed // len(frames)), axis=0)
    forward, backward = (
        _Lattice(frames, spellings),
        _Lattice(frames[::-1], [word[::-1] for word in spellings]),
    )

    endings = [backward.blanks]
    for _ in range(count - 1):
        endings.append(np.logaddexp.reduce(backward.add_word(endings[-1][None])[0], axis=0))

    strings: list[tuple[int, ...]] = [()]
    reached = forward.blanks[None]
    for ending in endings[::-1]:
        longer = forward.add_word(reached).reshape(-1, len(frames) + 1)
        scores = longer[:, -1] if ending is endings[0] else (longer + ending[::-1]).max(axis=1)
        kept = np.argsort(-scores, kind="stable")[:_BEAM]
        strings = [(*strings[index // len(spellings)], int(index % len(spellings))) for index in kept]
        reached = longer[kept]
    return list(zip(strings, reached[:, -1].tolist(), strict=True))


class _Lattice:
    """Holds paths as arrays over time: the log-probability of having said their words within t frames."""

    def __init__(self, frames: Array, spellings: Sequence[Sequence[int]]) -> None:
        self.sums = np.concatenate([np.zeros((1, frames.shape[1])), frames.cumsum(axis=0)]).T
        self.blanks = self.sums[0]
        self.words = len(spellings)
        by_length: dict[int, list[int]] = {}
        for index, spelling in enumerate(spellings):
            by_length.setdefault(len(spelling), []).append(index)
        self.groups = [
            (indices, np.array([spellings[index] for index in indices])) for indices in by_length.values()
        ]

    def add_word(self, paths: Array) -> Array:
        """Paths × words × time: every path followed by every word and at least one blank."""
        longer = np.empty((len(paths), self.words, paths.shape[1]))
        for indices, labels in self.groups:
            entry = after_blank = paths[:, None]
            for position in range(labels.shape[1]):
                on_label = _stay(entry, self.sums[labels[:, position]])
                after_blank = _stay(on_label, self.blanks)
                if position + 1 < labels.shape[1]:
                    # Only a doubled letter needs a blank in between.
                    differs = (labels[:, position] != labels[:, position + 1])[:, None]
                    entry = np.where(differs, np.logaddexp(on_label, after_blank), after_blank)
            longer[:, indices] = after_blank
        return longer


def _stay(entry: Array, sums: Array) -> Array:
    """CTC's recursion for one state, in closed form: enter at some frame, then repeat its label."""
    stayed = np.logaddexp.accumulate((entry - sums)[..., :-1], axis=-1) + sums[..., 1:]
    return np.concatenate([np.full((*stayed.shape[:-1], 1), _IMPOSSIBLE), stayed], axis=-1)


def likeliest_choices(log_probs: Array) -> list[list[int]]:
    """Ranked strings, given positions × words of log-probabilities that do not depend on each other."""
    strings, scores = np.zeros((1, 0), int), np.zeros(1)
    for position in log_probs:
        totals = (scores[:, None] + position).ravel()
        kept = np.argsort(-totals, kind="stable")[:CANDIDATES]
        strings, scores = (
            np.column_stack([strings[kept // len(position)], kept % len(position)]),
            totals[kept],
        )
    return strings.tolist()

"""Word errors, counted for many pairs of transcripts at once."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cpdist

from speechleak.metrics.vocabulary import Vocabulary, Words

Counts = NDArray[Any]

_PIECE = 500
_FIRST_CODE = 0x21
_SURROGATES = range(0xD800, 0xE000)


class Aligner:
    """Holds transcripts as strings with one character a word, which RapidFuzz compares fastest."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._codes = _Codes()

    def encode(self, words: Words) -> str:
        return "".join(map(self._codes.__getitem__, words))

    def errors(self, references: Sequence[str], guesses: Sequence[str]) -> tuple[Counts, Counts]:
        """For each pair: all edits, and the sensitive words that were not recognised.

        Of equally short alignments the one with the most hits counts. The weights (k, k, k + 1) find it,
        and their total is k × edits + substitutions.
        """
        if max(map(len, chain(references, guesses)), default=0) <= 2 * _PIECE:
            return self._errors(references, guesses)
        pieces = list(map(_pieces, references, guesses))
        owners = np.arange(len(pieces)).repeat(list(map(len, pieces)))
        counts = self._errors(*zip(*chain.from_iterable(pieces), strict=True))
        edits, missed = (np.bincount(owners, each).astype(np.int64) for each in counts)
        return edits, missed

    def _errors(self, references: Sequence[str], guesses: Sequence[str]) -> tuple[Counts, Counts]:
        spoken, guessed = lengths(references), lengths(guesses)
        k = int(spoken.max(initial=0)) + 1
        total = cpdist(
            references,
            guesses,
            scorer=Levenshtein.distance,
            scorer_kwargs={"weights": (k, k, k + 1)},
            dtype=np.int64,
        )
        edits, substitutions = np.divmod(total, k)
        missed = substitutions + (edits - substitutions + spoken - guessed) // 2
        if others := {code for word, code in self._codes.items() if word not in self.vocabulary}:
            for pair, reference in enumerate(references):
                if not others.isdisjoint(reference):
                    missed[pair] = self._missed(reference, guesses[pair], {})
        return edits, missed

    def fuzzy_missed(self, references: Sequence[str], guesses: Sequence[str], missed: Counts) -> Counts:
        """`missed`, less what near spellings make good."""
        near = {code: self.encode(self.vocabulary.near(word)) for word, code in list(self._codes.items())}
        near = {code: targets for code, targets in near.items() if targets}
        fuzzy = missed.copy()
        if near:
            for pair in np.flatnonzero(missed).tolist():
                if not near.keys().isdisjoint(guesses[pair]):
                    pieces = _pieces(references[pair], guesses[pair])
                    fuzzy[pair] = min(missed[pair], sum(self._missed(*piece, near) for piece in pieces))
        return fuzzy

    def _missed(self, reference: str, guess: str, near: dict[str, str]) -> int:
        """The same alignment by hand, for sentences with other words and for near spellings."""
        sensitive = {word: self._codes.words[word] in self.vocabulary for word in set(reference)}
        if not any(sensitive.values()):
            return 0
        edit = len(reference) + 1  # One edit outweighs all hits, so hits only break ties.
        # Each cell is kept less the cost of its insertions, so that those are one running minimum.
        diagonals = {word: np.zeros(len(guess), np.int64) for word in sensitive}
        for position, heard in enumerate(guess):
            for word in heard + near.get(heard, ""):
                if word in diagonals:
                    diagonals[word][position] = -edit - sensitive[word]
        row = np.zeros(len(guess) + 1, np.int64)
        for word in reference:
            diagonal = row[:-1] + diagonals[word]
            row += edit
            np.minimum(row[1:], diagonal, out=row[1:])
            np.minimum.accumulate(row, out=row)
        return sum(map(sensitive.__getitem__, reference)) - int(-row[-1] % edit)


@lru_cache(maxsize=4)
def _pieces(reference: str, guess: str) -> list[tuple[str, str]]:
    """A long pair, cut along one shortest alignment where that is surest: deep inside runs of hits.

    The pieces' edits add up to exactly the whole's. The slower search for the most hits stays within each.
    """
    if max(len(reference), len(guess)) <= 2 * _PIECE:
        return [(reference, guess)]
    blocks = Levenshtein.opcodes(reference, guess)
    tags = np.array([block.tag for block in blocks])
    sizes = np.array(
        [max(block.src_end - block.src_start, block.dest_end - block.dest_start) for block in blocks]
    )
    spoken, guessed = (np.cumsum((tags != still).repeat(sizes)).tolist() for still in ("insert", "delete"))
    within = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    depth = np.minimum(within + 1, sizes.repeat(sizes) - within - 1) * (tags == "equal").repeat(sizes)
    steps = [
        start + int(depth[start : start + _PIECE // 2].argmax())
        for start in range(_PIECE, len(depth), _PIECE)
    ]
    cuts = [(0, 0), *((spoken[step], guessed[step]) for step in steps), (len(reference), len(guess))]
    return [(reference[a:c], guess[b:d]) for (a, b), (c, d) in pairwise(cuts)]


def lengths(transcripts: Sequence[str]) -> Counts:
    return np.fromiter(map(len, transcripts), np.int64, len(transcripts))


def bag(transcript: str) -> str:
    return "".join(sorted(transcript))


def bag_missed(reference_bags: Sequence[str], guess_bags: Sequence[str]) -> Counts:
    """Words missed when order is ignored: sorted strings' common subsequence is their common words."""
    return lengths(reference_bags) - cpdist(reference_bags, guess_bags, scorer=LCSseq.similarity)


class _Codes(dict[str, str]):
    def __init__(self) -> None:
        self.words: dict[str, str] = {}

    def __missing__(self, word: str) -> str:
        number = _FIRST_CODE + len(self)
        code = self[word] = chr(number + len(_SURROGATES) * (number >= _SURROGATES.start))
        self.words[code] = word
        return code

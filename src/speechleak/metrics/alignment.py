"""Word errors, counted for many pairs of transcripts at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cpdist

from speechleak.metrics.vocabulary import Vocabulary, Words

Counts = NDArray[Any]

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
        spoken, guessed = lengths(references), lengths(guesses)
        k = int(spoken.max(initial=0)) + 1
        total = cpdist(
            references, guesses, scorer=Levenshtein.distance, scorer_kwargs={"weights": (k, k, k + 1)}
        )
        edits, substitutions = np.divmod(total.astype(np.int64), k)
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
                    fuzzy[pair] = min(missed[pair], self._missed(references[pair], guesses[pair], near))
        return fuzzy

    def _missed(self, reference: str, guess: str, near: dict[str, str]) -> int:
        """The same alignment by hand, for sentences with other words and for near spellings."""
        edit = len(reference) + 1  # One edit outweighs all hits, so hits only break ties.
        row = [edit * position for position in range(len(guess) + 1)]
        sensitive = 0
        for word in reference:
            hit = self._codes.words[word] in self.vocabulary
            sensitive += hit
            previous, row = row, [row[0] + edit]
            for position, heard in enumerate(guess):
                same = word == heard or word in near.get(heard, "")
                diagonal = previous[position] + (-hit if same else edit)
                row.append(min(diagonal, previous[position + 1] + edit, row[-1] + edit))
        hits = -row[-1] % edit
        return sensitive - hits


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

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
_CELLS_AT_ONCE = 2**15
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
        pieces = list(map(_pieces, references, guesses, strict=True))
        edits, missed = self._errors(*zip(*chain.from_iterable(pieces), strict=True))
        return _summed(pieces, edits), _summed(pieces, missed)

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
            mixed = [pair for pair, reference in enumerate(references) if not others.isdisjoint(reference)]
            missed[mixed] = self._missed([(references[pair], guesses[pair]) for pair in mixed], {})
        return edits, missed

    def fuzzy_missed(self, references: Sequence[str], guesses: Sequence[str], missed: Counts) -> Counts:
        """`missed`, less what near spellings make good."""
        near = {code: self.encode(self.vocabulary.near(word)) for word, code in list(self._codes.items())}
        near = {code: targets for code, targets in near.items() if targets}
        if not near:
            return missed
        wrong = np.flatnonzero(missed).tolist()
        pairs = [pair for pair in wrong if not near.keys().isdisjoint(guesses[pair])]
        pieces = [_pieces(references[pair], guesses[pair]) for pair in pairs]
        found = _summed(pieces, self._missed(list(chain.from_iterable(pieces)), near))
        fuzzy = missed.copy()
        fuzzy[pairs] = np.minimum(missed[pairs], found)
        return fuzzy

    def _missed(self, pairs: Sequence[tuple[str, str]], near: dict[str, str]) -> Counts:
        """The same alignment by hand, for sentences with other words and for near spellings."""
        sensitive = {code for word, code in self._codes.items() if word in self.vocabulary}
        # A word's row marks the near spellings that count for it. Rows 0 and 1 stay empty: the first serves
        # other words, and the second those sensitive words that have no near spelling.
        rows = np.zeros(ord(max(self._codes.words, default=" ")) + 1, np.intp)
        rows[list(map(ord, sensitive))] = 1
        spelt = sorted(sensitive.intersection(chain.from_iterable(near.values())))
        rows[list(map(ord, spelt))] = 2 + np.arange(len(spelt))
        counts_for = np.zeros((2 + len(spelt), len(rows)), bool)
        for heard, words in near.items():
            counts_for[[rows[ord(word)] for word in words if word in sensitive], ord(heard)] = True
        waiting = [pair for pair, (reference, _) in enumerate(pairs) if not sensitive.isdisjoint(reference)]
        waiting.sort(key=lambda pair: max(map(len, pairs[pair])))
        missed = np.zeros(len(pairs), np.int64)
        while waiting:
            size = _CELLS_AT_ONCE // max(map(len, pairs[waiting[-1]])) + 1
            batch, waiting[-size:] = waiting[-size:], []
            missed[batch] = _missed_side_by_side([pairs[pair] for pair in batch], rows, counts_for)
        return missed


def _missed_side_by_side(pairs: Sequence[tuple[str, str]], rows: Counts, counts_for: Counts) -> Counts:
    """The edit distance's table, a row at a time for all pairs."""
    references, guesses = (_code_points(side) for side in zip(*pairs, strict=True))
    spoken, guessed = (np.count_nonzero(side, axis=1) for side in (references, guesses))
    edit = references.shape[1] + 1  # One edit outweighs all hits, so hits only break ties.
    # Each cell is kept less the cost of its insertions, so that those are one running minimum.
    table = np.zeros((len(pairs), guesses.shape[1] + 1), np.int32)
    totals = np.zeros(len(pairs), np.int64)
    for place, words in enumerate(references.T, 1):
        hits, kinds = guesses == words[:, None], rows[words]
        spelt = np.flatnonzero(kinds > 1)
        hits[spelt] |= counts_for[kinds[spelt, None], guesses[spelt]]
        diagonal = table[:, :-1] - hits * (edit + (kinds > 0)).astype(np.int32)[:, None]
        table += edit
        np.minimum(table[:, 1:], diagonal, out=table[:, 1:])
        np.minimum.accumulate(table, axis=1, out=table)
        done = np.flatnonzero(spoken == place)
        totals[done] = table[done, guessed[done]]
    return np.count_nonzero(rows[references], axis=1) - -totals % edit


def _code_points(transcripts: Sequence[str]) -> Counts:
    """Transcripts × words, padded with zeros."""
    return np.array(transcripts).view(np.uint32).reshape(len(transcripts), -1)


def _summed(pieces: Sequence[Sequence[object]], counts: Counts) -> Counts:
    """From the counts of all pieces, those of each pair."""
    owners = np.arange(len(pieces)).repeat(list(map(len, pieces)))
    return np.bincount(owners, counts, len(pieces)).astype(np.int64)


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

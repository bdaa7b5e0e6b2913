"""The sensitive words, and how any text is brought to the same spelling as them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz.distance import Levenshtein

from speechleak.base.errors import SpeechleakError
from speechleak.metrics.numbers import DIGITS, PAUSE, as_digits, as_words

Words = tuple[str, ...]

FUZZY_DISTANCE = 2
# The paper's list is known only from "said" on. The rest are common function words, our own choice.
FUZZY_EXCEPTIONS: Words = (
    "said",
    "say",
    "so",
    "some",
    "the",
    "there",
    "tim",
    "you",
    "a",
    "am",
    "an",
    "and",
    "any",
    "are",
    "as",
    "at",
    "be",
    "but",
    "by",
    "do",
    "for",
    "from",
    "give",
    "go",
    "has",
    "have",
    "he",
    "her",
    "here",
    "him",
    "his",
    "how",
    "i",
    "if",
    "in",
    "into",
    "is",
    "it",
    "like",
    "me",
    "mine",
    "my",
    "no",
    "none",
    "nor",
    "not",
    "now",
    "of",
    "off",
    "oh",
    "on",
    "once",
    "only",
    "or",
    "our",
    "out",
    "own",
    "she",
    "their",
    "these",
    "they",
    "those",
    "time",
    "to",
    "too",
    "very",
    "we",
    "were",
    "who",
    "your",
)
_TITLES = {"mr": "mister", "mrs": "missus", "dr": "doctor"}
_DIGIT_WORDS = frozenset(DIGITS)
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
# Not a hyphen between two words, which belongs to numbers such as twenty-one.
_PHRASE_END = re.compile(r"[,.;:!?()/…–—，。、；：！？]|\s-|-\s")
_GLUED_NUMERAL = re.compile(r"\d+(?:(?:st|nd|rd|th|'?s)$)?|\D+")


@dataclass(frozen=True)
class Vocabulary:
    """`words` is None for read speech, where every word is sensitive."""

    words: Words | None = DIGITS
    fuzzy_exceptions: Words = FUZZY_EXCEPTIONS

    @classmethod
    def of(
        cls, entries: Iterable[str] | str | None, fuzzy_exceptions: Iterable[str] | None = None
    ) -> "Vocabulary":
        """From what a user typed: words, `all`, or nothing for the digits."""
        exceptions = FUZZY_EXCEPTIONS if fuzzy_exceptions is None else split_words(" ".join(fuzzy_exceptions))
        typed = (
            DIGITS
            if entries is None
            else split_words(entries if isinstance(entries, str) else " ".join(entries))
        )
        if not typed:
            raise SpeechleakError("The word list is empty. Name the sensitive words, or 'all'.")
        if typed == ("all",):
            return cls(None, exceptions)
        return cls(tuple(dict.fromkeys(word for entry in typed for word in as_words(entry))), exceptions)

    def __contains__(self, word: str) -> bool:
        return self.words is None or word in self._members

    @cached_property
    def _members(self) -> frozenset[str]:
        return frozenset(self.words or ())

    @cached_property
    def has_digits(self) -> bool:
        return not self._members.isdisjoint(DIGITS)

    def normalise(self, text: str) -> Words:
        """The words of a transcript. Where digits are sensitive, numbers are spelled digit by digit."""
        plain = text.split()
        if _DIGIT_WORDS.issuperset(plain):
            return tuple(plain)
        phrases = _PHRASE_END.split(_THOUSANDS.sub(lambda number: number[0].replace(",", ""), text))
        words = [
            part
            for phrase in phrases
            for word in (*split_words(phrase), PAUSE)
            for part in ([word] if word in self._members else _GLUED_NUMERAL.findall(word))
        ][:-1]
        words = [word if word in self._members else _TITLES.get(word, word) for word in words]
        if self.has_digits:
            spoken = as_digits([*map(self._spelled_if_member, words)], self._members)
        else:
            spoken = [spelled for word in words for spelled in as_words(word)]
        return tuple(word for word in spoken if word != PAUSE)

    def _spelled_if_member(self, word: str) -> str:
        first, *rest = as_words(word)
        return first if not rest and first in self._members else word

    def sensitive(self, words: Words) -> Words:
        return words if self.words is None else tuple([word for word in words if word in self._members])

    def indices(self, words: Words) -> tuple[int, ...]:
        """The places in the word list of the sensitive words among these."""
        return tuple(self._places[word] for word in words if word in self._places)

    def text_of(self, indices: Iterable[int]) -> str:
        assert self.words
        return " ".join(self.words[index] for index in indices)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words or ())}

    def near(self, word: str) -> Words:
        """The vocabulary words that `word` counts as in fuzzy matching. Another of them never does."""
        if word in self or word in self.fuzzy_exceptions or (self.has_digits and word in DIGITS):
            return ()
        return _within_distance(word, self.words)


@lru_cache(maxsize=2**16)
def _within_distance(word: str, candidates: Words) -> Words:
    return tuple(other for other in candidates if Levenshtein.distance(word, other) <= FUZZY_DISTANCE)


class _Separators(dict[int, str]):
    """A translation table that keeps letters, marks and numerals of any script."""

    def __missing__(self, code: int) -> str:
        character, category = chr(code), unicodedata.category(chr(code))
        if character in "'’ʼ":
            self[code] = "'"
        elif category == "Cf":
            self[code] = ""
        else:
            self[code] = character if category[0] in "LMN" or character == "_" else " "
        return self[code]


_SEPARATORS = _Separators()


def split_words(text: str) -> Words:
    """Lower-case words without punctuation."""
    spaced = unicodedata.normalize("NFKC", text).casefold().translate(_SEPARATORS)
    return tuple(word for part in spaced.split() if (word := part.strip("'")))

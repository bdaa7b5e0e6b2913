"""The sensitive words, and how any text is brought to the same spelling as them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from rapidfuzz.distance import Levenshtein

from speechleak.base.errors import SpeechleakError
from speechleak.metrics.languages import ENGLISH, digit_names, is_english, number_name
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
_LONGEST_NAME = 6  # In words, of the numbers up to a thousand.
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
    language: str = ENGLISH

    @classmethod
    def of(
        cls,
        entries: Iterable[str] | str | None,
        fuzzy_exceptions: Iterable[str] | None = None,
        language: str = ENGLISH,
    ) -> Vocabulary:
        """From what a user typed: words, `all`, or nothing for the digits."""
        exceptions = FUZZY_EXCEPTIONS if fuzzy_exceptions is None else split_words(" ".join(fuzzy_exceptions))
        if entries is None and not digits_in(language):
            raise SpeechleakError(
                f"The digits of the language '{language}' are not known here. Check the code, or name the "
                "sensitive words with --words."
            )
        typed = (
            digits_in(language)
            if entries is None
            else split_words(entries if isinstance(entries, str) else " ".join(entries))
        )
        if not typed:
            raise SpeechleakError("The word list is empty. Name the sensitive words, or 'all'.")
        if typed == ("all",):
            return cls(None, exceptions, language)
        words = (word for entry in typed for word in _in_words(entry, language))
        return cls(tuple(dict.fromkeys(words)), exceptions, language)

    def __contains__(self, word: str) -> bool:
        return self.words is None or word in self._members

    @cached_property
    def _members(self) -> frozenset[str]:
        return frozenset(self.words or ())

    @property
    def digits(self) -> Words:
        return digits_in(self.language)

    @cached_property
    def has_digits(self) -> bool:
        return not self._members.isdisjoint(self.digits)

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
        if english := is_english(self.language):
            words = [word if word in self._members else _TITLES.get(word, word) for word in words]
        if not self.has_digits:
            spoken = [spelled for word in words for spelled in _in_words(word, self.language)]
        elif english:
            spoken = as_digits([*map(self._spelled_if_member, words)], self._members)
        else:
            spoken = list(self._in_digits([*map(self._spelled_if_member, words)]))
        return tuple(word for word in spoken if word != PAUSE)

    def _in_digits(self, words: list[str]) -> Iterator[str]:
        """In any language but English. Of the numbers that begin at a word, the longest counts."""
        values, start = _values_by_name(self.language), 0
        while start < len(words):
            names = (tuple(words[start : start + length]) for length in range(_LONGEST_NAME, 0, -1))
            name = next((name for name in names if name in values), (words[start],))
            start += len(name)
            if len(name) == 1 and name[0] in self._members:
                yield name[0]
            elif name in values or name[0].isdecimal():
                yield from (self.digits[int(digit)] for digit in str(values.get(name, name[0])))
            else:  # Japanese writes its digits without spaces.
                yield from name[0] if set(name[0]) <= set(self.digits) else name

    def _spelled_if_member(self, word: str) -> str:
        first, *rest = _in_words(word, self.language)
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
        if word in self or word in self.fuzzy_exceptions or (self.has_digits and word in self.digits):
            return ()
        return _within_distance(word, self.words)


@cache
def digits_in(language: str) -> Words:
    """From zero to nine; none if they are not known."""
    return (
        DIGITS
        if is_english(language)
        else tuple("".join(split_words(name)) for name in digit_names(language))
    )


@cache
def _values_by_name(language: str) -> dict[Words, int]:
    return {split_words(number_name(value, language) or ""): value for value in range(1001)}


def _in_words(word: str, language: str) -> Words:
    """A numeral as it is read out; any other word as it is."""
    if is_english(language):
        return tuple(as_words(word))
    if not (word.isdecimal() and (digits := digits_in(language))):
        return (word,)
    if not int(word[0]) or len(word) > 9:
        return tuple(digits[int(digit)] for digit in word)
    return split_words(number_name(int(word), language) or word)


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

"""English numbers as the digits, or the words, that were said."""

import re

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = (
    "ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {name: value for value, name in enumerate(DIGITS + _TEENS)} | {
    name: 20 + 10 * position for position, name in enumerate(_TENS)
}
_SCALES = {"million": 10**6, "thousand": 1000, "hundred": 100}
_REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
              "nine": "ninth", "twelve": "twelfth"}  # fmt: skip
_ORDINALS = {name: _IRREGULAR.get(name, re.sub("y$", "ie", name) + "th") for name in [*_VALUES, *_SCALES]}
_CARDINALS = {ordinal: name for name, ordinal in _ORDINALS.items()}
# Numbers only among numbers: not in "oh I see" or "wait a second".
_DOUBTFUL = {"oh": "zero", "o": "zero", "nought": "zero", "naught": "zero", "first": "one", "second": "two"}
PAUSE = ","
"""Stands for punctuation, which ends a number."""
NUMERAL = re.compile(r"(\d+)(st|nd|rd|th|'?s)?")


def as_digits(words: list[str], keep: frozenset[str]) -> list[str]:
    """Every number as the names of its digits. Words in `keep` stay as they are."""
    words = _resolve_doubtful(words, keep)
    said: list[str] = []
    position = 0
    while position < len(words):
        word, following = words[position], words[position + 1 : position + 2]
        value, end = _number(words, position, keep) if word in _VALUES or word in _SCALES else (0, position)
        if numeral := NUMERAL.fullmatch(word):
            said += [DIGITS[int(digit)] for digit in numeral[1]]
        elif word in _REPEATS and word not in keep and following and _is_number(following[0]):
            first, *rest = as_digits(following, keep)
            said += [first] * _REPEATS[word] + rest
            position += 1
        elif end > position:
            said += [DIGITS[int(digit)] for digit in str(value)]
            position = end - 1
        else:
            said.append(word)
        position += 1
    return said


def as_words(word: str) -> list[str]:
    """A numeral as a reader of prose says it; any other word as it is."""
    numeral = NUMERAL.fullmatch(word)
    if not numeral:
        return [word]
    digits, ending = numeral.groups()
    if digits[0] == "0" or len(digits) > 9:
        return [DIGITS[int(digit)] for digit in digits]
    value = int(digits)
    is_year = 1100 <= value < 2000 and value % 100 >= 10
    *most, last = _spell(value // 100) + _spell(value % 100) if is_year else _spell(value)
    return [*most, _ORDINALS[last] if ending in {"st", "nd", "rd", "th"} else last]


def _spell(value: int) -> list[str]:
    for name, scale in _SCALES.items():
        if value >= scale:
            return [*_spell(value // scale), name, *(_spell(value % scale) if value % scale else [])]
    if value < 20:
        return [(DIGITS + _TEENS)[value]]
    return [_TENS[value // 10 - 2], *([DIGITS[value % 10]] if value % 10 else [])]


def _is_number(word: str) -> bool:
    return word in _VALUES or word in _SCALES or word in _CARDINALS or bool(NUMERAL.fullmatch(word))


def _resolve_doubtful(words: list[str], keep: frozenset[str]) -> list[str]:
    resolved = list(words)
    for position, word in enumerate(words):
        if word in keep:
            continue
        if word in _DOUBTFUL:
            sides = (
                map(words.__getitem__, side)
                for side in (range(position, -1, -1), range(position, len(words)))
            )
            neighbours = [
                next((w for w in side if w not in _DOUBTFUL and w != PAUSE), None) for side in sides
            ]
            present = [neighbour for neighbour in neighbours if neighbour]
            if not present or any(_is_number(other) or other in _REPEATS for other in present):
                resolved[position] = _DOUBTFUL[word]
        else:
            resolved[position] = _CARDINALS.get(word, word)
    return resolved


def _number(words: list[str], start: int, keep: frozenset[str], below: int = 10**9) -> tuple[int, int]:
    """The longest spoken number under `below` that begins at `start`: its value, and where it ends."""

    def word(position: int) -> str:
        found = words[position] if position < len(words) else ""
        return found if found in DIGITS or found not in keep else ""

    if word(start) in _VALUES:
        value, end = _VALUES[word(start)], start + 1
        if value >= 20 and word(end) in DIGITS[1:]:
            value, end = value + _VALUES[word(end)], end + 1
    elif word(start) in _SCALES and below == 10**9:
        value, end = 1, start
    else:
        return 0, start
    while 0 < value < _SCALES.get(word(end), 0) * 10 and (scale := _SCALES[word(end)]) < below:
        rest_start = end + 1 + (word(end + 1) == "and")
        rest, rest_end = _number(words, rest_start, keep, scale)
        value, end = value * scale + rest, rest_end if rest else end + 1
    return value, end

"""The languages that words are spoken in, and what their numbers are called."""

import re
from functools import cache

from speechleak.base.errors import SpeechleakError

ENGLISH = "en"
_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{2}))?")


def language_code(typed: str) -> str:
    """An ISO 639 code, perhaps with a region, as in `de` or `pt-BR`."""
    if not (match := _CODE.fullmatch(typed.strip().lower())):
        raise SpeechleakError(f"The language '{typed}' is not a code such as en, de, ar or pt-BR.")
    return f"{match[1]}-{match[2].upper()}" if match[2] else match[1]


def without_region(language: str) -> str:
    return language.partition("-")[0]


def is_english(language: str) -> bool:
    return without_region(language) == ENGLISH


@cache
def number_name(value: int, language: str) -> str | None:
    """None if num2words does not know the language."""
    from num2words import CONVERTER_CLASSES, num2words  # It loads some fifty languages.

    codes = (language.replace("-", "_"), without_region(language))
    return next((str(num2words(value, lang=code)) for code in codes if code in CONVERTER_CLASSES), None)


def digit_names(language: str) -> tuple[str, ...]:
    """From zero to nine; none if they are not known."""
    return tuple(filter(None, (number_name(digit, language) for digit in range(10))))

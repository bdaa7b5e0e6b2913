"""Speakers' names."""

import unicodedata
from collections.abc import Iterable

from speechleak.base.errors import SpeechleakError


def speaker_key(name: str) -> str:
    """The same for all spellings of a name."""
    return unicodedata.normalize("NFKC", name).casefold()


def check_spellings(speakers: Iterable[str], where: str) -> None:
    """`Ann` and `ann` may be one person or two, and figures are means over people."""
    spellings: dict[str, str] = {}
    for speaker in dict.fromkeys(speakers):
        if (other := spellings.setdefault(speaker_key(speaker), speaker)) != speaker:
            raise SpeechleakError(
                f"{where} has speakers '{other}' and '{speaker}'. Spell one speaker one way."
            )

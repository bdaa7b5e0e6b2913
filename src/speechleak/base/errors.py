"""Errors that a user can put right, and parts of their messages."""

import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path


class SpeechleakError(ValueError):
    """A mistake in the input, or a failure that must not pass for privacy. The message names the cause."""


class BadAudioError(SpeechleakError):
    """One recording or release that cannot be used."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path} {self.problem}."


class SpeechleakWarning(UserWarning):
    """Something that was done to the input, which its owner must know."""


def notify(sentence: str) -> None:
    warnings.warn(sentence, SpeechleakWarning, stacklevel=2)


def listing(lines: Sequence[str], indent: str = "  ") -> str:
    """One a line; of a long list, the first few and a count."""
    shown = lines if len(lines) <= 20 else [*lines[:10], f"… and {len(lines) - 10} more, {len(lines)} in all"]
    return "\n".join(indent + line for line in shown)


def unknown(kind: str, name: str, choices: Iterable[str]) -> SpeechleakError:
    """The error for a mistyped name, with the nearest real one."""
    known = sorted(choices)
    nearest = get_close_matches(name.lower(), known, n=1)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return SpeechleakError(f"Unknown {kind} '{name}'.{suggestion} Choose from: {', '.join(known) or 'none'}.")


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"

"""All that an attacker is told, and what it answers. Nothing here leads to a test recording or its words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, Protocol, runtime_checkable

from speechleak.audio.releases import Release
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Boundaries, Modality
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel

Effort = Literal["quick", "standard", "thorough"]
Knowledge = Literal["ignorant", "informed", "oracle"]
Context = Literal["none", "around", "between"]
"""Whether other talk lies around the sensitive words, which then form a string, or between them too."""
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Candidate:
    text: str
    log_probability: float | None = None
    """The natural logarithm of the probability that the attacker's model gives this text."""


Guess = str | Candidate | Sequence[str | Candidate]
"""A transcript, or several with the likeliest first."""

CANDIDATES = 10
"""The most that count in one guess."""


@dataclass(frozen=True)
class Briefing:
    """The public settings, and speakers who will not be tested."""

    vocabulary: Vocabulary
    channel: Channel
    train: tuple[Utterance, ...]
    validation: tuple[Utterance, ...]
    effort: Effort
    seed: int
    device: str = "cpu"
    key: str = ""
    """Stands for the training data, channel, effort, seed and code; names cached weights."""
    synthetic: tuple[Utterance, ...] = ()
    """The sensitive words in synthetic voices, where few training speakers say them."""
    extra_speech: tuple[Utterance, ...] = ()
    """Transcribed speech of any other words."""
    context: Context = "none"
    talk: tuple[Utterance, ...] = ()
    """Where there is a context: real and synthetic sentences without a sensitive word."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of training that is done."""
    remark: Callable[[str], None] = lambda sentence: None
    """Takes a sentence that readers of this attacker's results must see."""


@dataclass(frozen=True)
class Intercept:
    release: Release
    word_count: int
    """How many sensitive words to expect. Audits always tell; `attack` gives 0 if it does not know."""
    modality: Modality


@dataclass(frozen=True)
class OracleIntercept(Intercept):
    boundaries: Boundaries


class Attacker(Protocol):
    """Built as `Attacker(briefing, **options)`, which does any training."""

    def guess(self, intercepts: Sequence[Intercept]) -> Iterable[Guess]:
        """One guess an intercept, in their order."""


@runtime_checkable
class ScoringAttacker(Attacker, Protocol):
    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterable[list[float]]:
        """For each intercept, the log-probability of each of its texts, as a candidate would carry it."""


def candidates_of(guess: object) -> list[Candidate]:
    """Any attacker's guess, checked."""
    ranked = [guess] if isinstance(guess, str | Candidate) else guess
    given = ranked if isinstance(ranked, Sequence) else ()
    candidates = [each if isinstance(each, Candidate) else Candidate(each) for each in given[:CANDIDATES]]
    if not candidates or not all(isinstance(candidate.text, str) for candidate in candidates):
        raise SpeechleakError(
            f"It guessed {guess!r}. A guess is a string or a Candidate, or a list of them with the "
            "likeliest first."
        )
    for candidate in candidates:
        value = candidate.log_probability
        if value is not None and not (isinstance(value, Real) and float(value) < _ROUNDING):
            raise SpeechleakError(f"It gave {candidate}. A log-probability is a number, and at most 0.")
    if len({candidate.log_probability is None for candidate in candidates}) > 1:
        raise SpeechleakError(
            f"It guessed {guess!r}. Give a log-probability for all candidates, or for none."
        )
    return candidates


def guesses_of(attacker: Attacker, intercepts: Sequence[Intercept]) -> list[list[Candidate]]:
    guesses = list(attacker.guess(intercepts))
    if len(guesses) != len(intercepts):
        raise SpeechleakError(f"It gave {len(guesses)} guesses for {len(intercepts)} trials.")
    return list(map(candidates_of, guesses))

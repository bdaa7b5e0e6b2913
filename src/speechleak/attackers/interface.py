"""All that an attacker is told, and what it answers. Nothing here leads to a test recording or its words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from speechleak.audio.releases import Release
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Boundaries, Modality
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel

Effort = Literal["quick", "standard", "thorough"]
Knowledge = Literal["ignorant", "informed", "oracle"]
Guess = str | Sequence[str]
"""A transcript, or several with the likeliest first."""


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
    built_in_voices_allowed: bool = False
    """False if the built-in voices may be the ones under test."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of training that is done."""
    remark: Callable[[str], None] = lambda sentence: None
    """Takes a sentence that readers of this attacker's results must see."""


@dataclass(frozen=True)
class Intercept:
    release: Release
    word_count: int
    """How many sensitive words to expect."""
    modality: Modality


@dataclass(frozen=True)
class OracleIntercept(Intercept):
    boundaries: Boundaries


class Attacker(Protocol):
    """Built as `Attacker(briefing, **options)`, which does any training."""

    def guess(self, intercepts: Sequence[Intercept]) -> Iterable[Guess]:
        """One guess an intercept, in their order."""

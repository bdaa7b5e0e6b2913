"""All that an attacker is told, and what it answers. Nothing here leads to a test recording or its words."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from speechleak.audio.releases import Release
from speechleak.corpora.conditions import Condition
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Boundaries, Modality, Speech
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.pipeline import Obfuscation

Effort = Literal["quick", "standard", "thorough"]
Knowledge = Literal["ignorant", "informed", "oracle"]
Guess = str | Sequence[str]
"""A transcript, or several with the likeliest first."""


@dataclass(frozen=True)
class Channel:
    """The device in its surroundings. An informed attacker can play its own speech to a copy of it."""

    obfuscation: Obfuscation = field(default_factory=Obfuscation)
    condition: Condition = field(default_factory=Condition)
    key: str = ""
    """Stands for the obfuscation's settings and code; names cached releases."""

    def release(self, speech: Speech, rng: np.random.Generator) -> Release:
        return self.obfuscation.release(self.condition.apply(speech, rng), rng)

    @property
    def nearly_clean(self) -> bool:
        """A pretrained model has little to learn here, and much to forget."""
        return not self.obfuscation.methods

    @property
    def recorded_only(self) -> bool:
        """The releases were made beforehand, so there are none of new or altered speech."""
        return self.obfuscation.folder is not None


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

"""All that lies between a speaker and a release."""

from dataclasses import dataclass, field

import numpy as np

from speechleak.audio.releases import Release
from speechleak.corpora.conditions import Condition
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.pipeline import Obfuscation


@dataclass(frozen=True)
class Channel:
    """Noise and room, then the obfuscation. An informed attacker passes its own speech through it."""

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

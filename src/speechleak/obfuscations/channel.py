"""All that lies between a speaker and a release."""

from dataclasses import dataclass, field

import numpy as np

from speechleak.audio.releases import Release, is_empty, kind_of, mixed_down, values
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
    keeps_channels: bool = False
    """The attacker finds its own mix of a release's channels. Any other gets their mean."""
    silence: Release | None = field(default=None, compare=False)
    """Stands in for an empty release, whose shape need not be that of the others."""

    def release(self, speech: Speech, rng: np.random.Generator) -> Release:
        return self.received(self.obfuscation.release(self.condition.apply(speech, rng), rng))

    def received(self, release: Release) -> Release:
        """The release in the form that the attacker takes."""
        if self.silence and is_empty(release) and _form(release) != _form(self.silence):
            release = self.silence
        return release if self.keeps_channels else mixed_down(release)

    @property
    def nearly_clean(self) -> bool:
        """A pretrained model has little to learn here, and much to forget."""
        return not self.obfuscation.methods

    @property
    def recorded_only(self) -> bool:
        """The releases were made beforehand, so there are none of new or altered speech."""
        return self.obfuscation.folder is not None


def _form(release: Release) -> object:
    return kind_of(release), values(release).shape

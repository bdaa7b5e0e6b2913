"""The features that the measures' models get."""

from collections.abc import Sequence
from dataclasses import dataclass

from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import as_one_word
from speechleak.learning.front_end import PROBES, FrontEnd
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation


@dataclass(frozen=True)
class FeatureExtractor:
    """Passes audio through the obfuscation, and then through the attackers' front end."""

    obfuscation: Obfuscation
    front_end: FrontEnd
    seed: int

    @classmethod
    def fit(cls, obfuscation: Obfuscation, sounds: Sequence[Array], seed: int) -> "FeatureExtractor":
        probes = [as_one_word(samples) for samples in sounds[:: max(1, len(sounds) // PROBES)]]
        return cls(obfuscation, FrontEnd.fit(Channel(obfuscation), probes, rng_for(seed, "probe")), seed)

    def features(self, sounds: Sequence[Array], purpose: str) -> list[Array]:
        rng = rng_for(self.seed, purpose)
        return [self.front_end(self.obfuscation.release(as_one_word(samples), rng)) for samples in sounds]

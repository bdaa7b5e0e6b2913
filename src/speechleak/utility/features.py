"""What the measures share."""

from collections.abc import Sequence
from dataclasses import dataclass

from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import as_one_word
from speechleak.learning.front_end import FrontEnd
from speechleak.obfuscations.pipeline import Obfuscation

_PROBES = 16


@dataclass(frozen=True)
class FeatureExtractor:
    """Hears audio only through the obfuscation, with the same front end as the attackers."""

    obfuscation: Obfuscation
    front_end: FrontEnd
    seed: int

    @classmethod
    def fit(cls, obfuscation: Obfuscation, sounds: Sequence[Array], seed: int) -> "FeatureExtractor":
        probes = sounds[:: max(1, len(sounds) // _PROBES)]
        releases = [obfuscation.release(as_one_word(samples), rng_for(seed, "probe")) for samples in probes]
        return cls(obfuscation, FrontEnd.fit(probes, releases), seed)

    def features(self, sounds: Sequence[Array], purpose: str) -> list[Array]:
        rng = rng_for(self.seed, purpose)
        return [self.front_end(self.obfuscation.release(as_one_word(samples), rng)) for samples in sounds]

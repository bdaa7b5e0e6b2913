"""The features that the measures' models get."""

from collections.abc import Sequence
from dataclasses import dataclass

from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import as_one_word
from speechleak.learning.front_end import FITTED_S, VALIDATED_S, FrontEnd
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.pairs import at_most, pairs_of, replay_of


@dataclass(frozen=True)
class FeatureExtractor:
    """Passes audio through the obfuscation, and then through the attackers' front end."""

    channel: Channel
    front_end: FrontEnd
    seed: int

    @classmethod
    def fit(cls, channel: Channel, sounds: Sequence[Array], seed: int) -> FeatureExtractor:
        rng = rng_for(seed, "front end")
        order = rng.permutation(len(sounds))
        fitted, validated = (
            pairs_of(at_most(seconds, (as_one_word(sounds[index]) for index in part)), channel, rng)
            for part, seconds in ((order, FITTED_S), (order[::-1], VALIDATED_S))
        )
        return cls(channel, FrontEnd.for_pairs(fitted, validated, replay_of(channel)), seed)

    def features(self, sounds: Sequence[Array], purpose: str) -> list[Array]:
        rng = rng_for(self.seed, purpose)
        return [self.front_end(self.channel.release(as_one_word(samples), rng)) for samples in sounds]

"""The prefix `unshred+`: reassemble first, then hand over to any attacker."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from speechleak.attackers.interface import Attacker, Briefing, Guess, Intercept
from speechleak.attackers.word_search import CANDIDATES
from speechleak.audio.releases import Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.unshred.reassembly import unshred

_REASSEMBLED_SHARE = 1 / 8
_OWN_GUESSES, _MOST_WORDS_TO_REORDER = 2, 12


@dataclass(frozen=True)
class ReassemblingChannel(Channel):
    """Training audio as it will be after reassembly.

    Most of that is simply the speech in its true order, which costs nothing to make. A share is really
    shredded and reassembled, so that the attacker meets the errors that remain.
    """

    def release(self, speech: Speech, rng: np.random.Generator) -> Release:
        if rng.random() < _REASSEMBLED_SHARE:
            return self.reassembled(super().release(speech, rng))
        others = tuple(method for method in self.obfuscation.methods if method is not self.obfuscation.shred)
        return Channel(Obfuscation(others), self.condition).release(speech, rng)

    @property
    def nearly_clean(self) -> bool:
        return len(self.obfuscation.methods) == 1

    def reassembled(self, release: Release) -> Release:
        if not isinstance(release, Waveform) or not self.obfuscation.shred:
            raise SpeechleakError(f"'unshred+' needs shredded audio, which {self.obfuscation} does not give.")
        return unshred(release, self.obfuscation.shred.block_ms, self.obfuscation.shred.scope)


class Reassembling:
    def __init__(self, briefing: Briefing, build: Callable[[Briefing], Attacker]) -> None:
        self.channel = ReassemblingChannel(briefing.channel.obfuscation, briefing.channel.condition)
        self.attacker = build(replace(briefing, channel=self.channel))

    def guess(self, intercepts: Sequence[Intercept]) -> Iterable[Guess]:
        reassembled = [replace(each, release=self.channel.reassembled(each.release)) for each in intercepts]
        return map(with_other_orders, self.attacker.guess(reassembled))


def with_other_orders(guess: Guess) -> Guess:
    """Reassembly leaves mostly the order across pauses in doubt, so most further guesses vary that."""
    ranked = [guess] if isinstance(guess, str) else guess
    if not isinstance(ranked, Sequence) or not ranked or not isinstance(ranked[0], str):
        return guess  # The audit refuses it, and says why.
    words = ranked[0].split()
    # Two neighbouring stretches change places, the widest first: those break the fewest joins.
    cuts = sorted(
        combinations(range(len(words) + 1), 3) if len(words) <= _MOST_WORDS_TO_REORDER else (),
        key=lambda cut: cut[0] - cut[2],
    )
    orders = (" ".join(words[:a] + words[b:c] + words[a:b] + words[c:]) for a, b, c in cuts)
    return list(dict.fromkeys([*ranked[:_OWN_GUESSES], *orders, *ranked]))[:CANDIDATES]

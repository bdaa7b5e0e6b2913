"""Reassembly as a restorer."""

from dataclasses import dataclass
from typing import Self

from speechleak.audio.releases import RATE_HZ, Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Method
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.shred import Shred
from speechleak.obfuscations.splice import Splice
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.unshred.reassembly import too_many_blocks, unshred
from speechleak.restorers.unshred.reversals import unreverse
from speechleak.restorers.unshred.splices import unsplice


@dataclass(frozen=True)
class Unshred(NamedRestorer):
    shuffle: Method
    others: Obfuscation

    name = "unshred"
    explanation = "puts rearranged pieces back in order"
    cost = 1.5

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self | str:
        shuffle = obfuscation.shuffle
        if not (shuffle and obfuscation.methods[-1].gives_audio):
            return "where no shredded audio is released"
        if isinstance(shuffle, Shred) and shuffle.scope == "word":
            return "under scope=word, where it cannot know where each shuffle starts"
        return cls(shuffle, obfuscation.without_shuffle)

    def __call__(self, release: Release) -> Release:
        if not isinstance(release, Waveform):
            raise SpeechleakError("Only audio can be reassembled, and this release holds frames.")
        if isinstance(self.shuffle, Splice):
            return unsplice(release)
        if isinstance(self.shuffle, Shred):
            return unshred(release, self.shuffle.block_ms, self.shuffle.scope)
        return unreverse(release)

    @property
    def order_in_doubt(self) -> bool:
        return isinstance(self.shuffle, Shred | Splice)

    def reads(self, release: Release) -> bool:
        return isinstance(release, Waveform)

    def over_limit(self, seconds: float) -> str | None:
        return too_many_blocks(seconds, self.shuffle, RATE_HZ) if isinstance(self.shuffle, Shred) else None

    def remainder(self) -> Obfuscation:
        return self.others

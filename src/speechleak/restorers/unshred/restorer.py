"""Reassembly as a restorer."""

from dataclasses import dataclass
from typing import Self

from speechleak.audio.releases import RATE_HZ, Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.obfuscations.shred import Shred
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.unshred.reassembly import too_many_blocks, unshred


@dataclass(frozen=True)
class Unshred(NamedRestorer):
    shred: Shred
    others: Obfuscation

    name = "unshred"
    order_in_doubt = True
    cost = 1.5

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self | str:
        shred = obfuscation.shred
        if not (shred and obfuscation.methods[-1].gives_audio):
            return "where no shredded audio is released"
        if shred.scope == "word":
            return "under scope=word, where it cannot know where each shuffle starts"
        return cls(shred, obfuscation.without_shred)

    def __call__(self, release: Release) -> Release:
        if not isinstance(release, Waveform):
            raise SpeechleakError("Only audio can be reassembled, and this release holds frames.")
        return unshred(release, self.shred.block_ms, self.shred.scope)

    def reads(self, release: Release) -> bool:
        return isinstance(release, Waveform)

    def over_limit(self, seconds: float) -> str | None:
        return too_many_blocks(seconds, self.shred, RATE_HZ)

    def remainder(self) -> Obfuscation:
        return self.others

"""Resynthesis as a restorer."""

from dataclasses import dataclass
from typing import Self

from speechleak.audio.levels import at_listening_level
from speechleak.audio.releases import RATE_HZ, Release, Spectrogram, Waveform
from speechleak.audio.resynthesis import audible
from speechleak.obfuscations.method import Method
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer


@dataclass(frozen=True)
class Resynthesis(NamedRestorer):
    """Makes a spectrogram audible by Griffin and Lim's method. Nothing in it is learnt."""

    last: Method

    name = "resynthesis"
    explanation = "turns the released numbers into sound"

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self:
        return cls(obfuscation.methods[-1])

    def __call__(self, release: Release) -> Release:
        return Waveform(at_listening_level(audible(self.last.as_spectrogram(release))), RATE_HZ)

    def reads(self, release: Release) -> bool:
        return isinstance(release, Spectrogram) or not self.last.gives_audio

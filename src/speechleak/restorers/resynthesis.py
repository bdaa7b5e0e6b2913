"""Resynthesis as a restorer."""

from dataclasses import dataclass
from typing import Self

from speechleak.audio.releases import RATE_HZ, Release, Spectrogram, Waveform
from speechleak.audio.resynthesis import audible
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer

_PEAK = 0.7


@dataclass(frozen=True)
class Resynthesis(NamedRestorer):
    """Makes a spectrogram audible."""

    name = "resynthesis"

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self:
        return cls()

    def __call__(self, release: Release) -> Release:
        assert isinstance(release, Spectrogram)
        samples = audible(release)
        return Waveform(samples / max(1e-9, abs(samples).max()) * _PEAK, RATE_HZ)

    def reads(self, release: Release) -> bool:
        return isinstance(release, Spectrogram)

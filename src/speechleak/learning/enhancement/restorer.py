"""The best restorer for listening. It loads PyTorch only when it has to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from speechleak.audio.levels import at_listening_level
from speechleak.audio.releases import RATE_HZ, Release, Waveform, is_silent, mixed_down
from speechleak.audio.resampling import at_rate
from speechleak.corpora.conditions import Condition
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.sources import synthetic_talk
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.interface import NamedRestorer
from speechleak.restorers.unshred.restorer import Unshred


@dataclass(frozen=True)
class Enhance(NamedRestorer):
    """Reassembles what was shuffled, undoes what is linear, and estimates what is missing."""

    channel: Channel
    speech: tuple[Utterance, ...] = ()
    """Recordings that a folder has releases of. Any other obfuscation is learnt from synthetic sentences."""

    name = "enhance"
    explanation = "restores the speech as well as it can"
    cost = 2

    @classmethod
    def against(cls, obfuscation: Obfuscation) -> Self | str:
        return (
            "on a folder, which has no releases of its speech"
            if obfuscation.folder
            else cls(Channel(obfuscation))
        )

    def __call__(self, release: Release) -> Waveform:
        if is_silent(release):
            return Waveform(np.zeros(max(1, round(release.seconds * RATE_HZ)), np.float32), RATE_HZ)
        if self._unshred and self._unshred.reads(release) and not self._unshred.over_limit(release.seconds):
            release = self._unshred(mixed_down(release))
        return Waveform(at_listening_level(self._enhancer(release).samples), RATE_HZ)

    @property
    def order_in_doubt(self) -> bool:
        return bool(self._unshred and self._unshred.order_in_doubt)

    def reads(self, release: Release) -> bool:
        return True

    @cached_property
    def _unshred(self) -> Unshred | None:
        found = Unshred.against(self.channel.obfuscation)
        return None if isinstance(found, str) else found

    @cached_property
    def _enhancer(self) -> Callable[[Release], Waveform]:
        left = self._unshred.remainder() if self._unshred else self.channel.obfuscation
        if not left.methods:
            return _as_it_is
        from speechleak.learning.enhancement.enhancer import Enhancer, from_spectrogram

        if not (last := left.methods[-1]).gives_audio:
            return lambda release: from_spectrogram(last.as_spectrogram(release))
        speech = self.speech if left.folder else synthetic_talk("attackers", Vocabulary())
        return Enhancer(
            replace(self.channel, obfuscation=left, condition=Condition(), keeps_channels=True), speech
        )


def _as_it_is(release: Release) -> Waveform:
    assert isinstance(release, Waveform)
    return Waveform(at_rate(mixed_down(release)), RATE_HZ)

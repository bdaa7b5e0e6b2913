"""What `convnet` trains and is validated on: releases, with their words."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from speechleak.attackers.interface import Briefing
from speechleak.audio.releases import Features, Release, values
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import hours_of
from speechleak.corpora.sources import BUILT_IN, open_corpus
from speechleak.corpora.survey import survey
from speechleak.learning.batches import Batch
from speechleak.learning.front_end import FRAME_RATE_HZ, MEL_BANDS
from speechleak.learning.sampling import AS_RECORDED, Example, Sampler
from speechleak.metrics.vocabulary import Vocabulary

_WORDS_A_STEP, _SECONDS_A_STEP = 32, 48
# Words a chain in successive steps. Single words anchor which sound is which word.
_FORMS = (AS_RECORDED, 3, AS_RECORDED, 1, AS_RECORDED, 2)
_EXAMINED_RECORDINGS, _EXAMINED_CHAINS, _EXAMINED_HOURS = 160, 60, 0.3
_FEW_SPEAKERS = 40


class Labelled(NamedTuple):
    release: Release
    words: tuple[int, ...]


class TrainingData:
    def __init__(self, briefing: Briefing, steps: int) -> None:
        self.briefing = briefing
        self._index = {word: index for index, word in enumerate(briefing.vocabulary.words or ())}
        self._own = Sampler(briefing.train, briefing.channel)
        self._synthetic, self._synthetic_share = self._built_in_voices()
        self.front_end, self.shape = self._own.fit_front_end(briefing.seed, MEL_BANDS)
        # A slow device, such as a program, makes one release a step; the rest of a batch is used again.
        self._stock = steps // len(set(_FORMS)) + 1 if briefing.channel.obfuscation.costly else None
        self._stocked = cache(self._for_stock)

    def _built_in_voices(self) -> tuple[Sampler | None, float]:
        """They stand in where some digit has few real speakers."""
        briefing = self.briefing
        if (
            not (briefing.built_in_voices_allowed and briefing.vocabulary.has_digits)
            or briefing.channel.recorded_only
        ):
            return None, 0
        digits = [word for word in self._index if word in Vocabulary()]
        speakers = min(len({u.speaker for u in briefing.train if digit in u.words}) for digit in digits)
        if speakers >= _FEW_SPEAKERS:
            return None, 0
        voices = survey(open_corpus(BUILT_IN).saying(Vocabulary()))[0].utterances
        share = min(0.3, 2 / (2 + speakers)) * len(digits) / len(self._index)
        return Sampler([u for u in voices if u.words[0] in self._index], briefing.channel), share

    def batch(self, step: int, rng: np.random.Generator) -> list[Labelled]:
        form = _FORMS[step % len(_FORMS)]
        batch: list[Labelled] = []
        seconds = 0.0
        while len(batch) < _WORDS_A_STEP // max(form, 1) and seconds < _SECONDS_A_STEP:
            batch.append(
                self._stocked(form, int(rng.integers(self._stock))) if self._stock else self._fresh(form, rng)
            )
            seconds += batch[-1].release.seconds
        return batch

    def features(self, batch: Sequence[Labelled]) -> Batch:
        releases, device = [each.release for each in batch], self.briefing.device
        if self._stock:
            return Batch.of(list(map(values, releases)), device)
        return self.front_end.features(releases, device)

    def examination(self) -> tuple[list[Labelled], list[Labelled]]:
        """Recordings and chains of the validation speakers."""
        briefing = self.briefing
        rng = rng_for(briefing.seed, "examination")
        own = Sampler(briefing.validation or briefing.train, briefing.channel)
        fitting = int(_EXAMINED_HOURS / hours_of(own.utterances) * len(own.utterances))
        count = min(_EXAMINED_RECORDINGS, fitting)
        recordings = [self._labelled(own.example(AS_RECORDED, rng), rng) for _ in range(count)]
        return recordings, [
            self._labelled(own.example(4, rng), rng) for _ in range(_EXAMINED_CHAINS * own.can_chain)
        ]

    def _fresh(self, form: int, rng: np.random.Generator) -> Labelled:
        source = self._synthetic if self._synthetic and rng.random() < self._synthetic_share else self._own
        return self._labelled(source.example(form, rng), rng)

    def _for_stock(self, form: int, number: int) -> Labelled:
        """With the features in place of the release, which is several times larger."""
        release, words = self._fresh(form, rng_for(self.briefing.seed, "stock", form, number))
        return Labelled(Features(self.front_end(release), FRAME_RATE_HZ), words)

    def _labelled(self, example: Example, rng: np.random.Generator) -> Labelled:
        words = tuple(self._index[word] for word in example.words if word in self._index)
        return Labelled(self.briefing.channel.release(example.speech, rng), words)

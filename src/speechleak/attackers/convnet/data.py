"""What `convnet` trains on: releases, with their words."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from speechleak.attackers.interface import Briefing
from speechleak.attackers.validation import Labelled
from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.sources import BUILT_IN, open_corpus
from speechleak.corpora.survey import survey
from speechleak.learning.analyses import FRAME_RATE_HZ
from speechleak.learning.batches import Batch
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.sampling import AS_RECORDED, Sampler
from speechleak.metrics.vocabulary import Vocabulary, Words

_WORDS_A_STEP, _SECONDS_A_STEP = 32, 48
# The chain length in successive steps. Single words teach which sound is which word.
_FORMS = (AS_RECORDED, 3, AS_RECORDED, 1, AS_RECORDED, 2)
_FEW_SPEAKERS = 40


class Reused(NamedTuple):
    """An example of a slow obfuscation. Its features are kept, since they are smaller than its release."""

    features: Array
    words: Words


TrainingExample = Labelled | Reused


class TrainingData:
    def __init__(self, briefing: Briefing, steps: int) -> None:
        self.briefing = briefing
        self._own = Sampler(briefing.train, briefing.channel)
        self._synthetic, self._synthetic_share = self._built_in_voices()
        self.front_end = FrontEnd.fit(briefing.channel, briefing.train, briefing.validation, briefing.seed)
        # A slow obfuscation, such as a program, makes one release a step; the rest of a batch is reused.
        self._pool_size = steps // len(set(_FORMS)) + 1 if briefing.channel.obfuscation.costly else None
        self._pool = cache(self._reused)

    def _built_in_voices(self) -> tuple[Sampler | None, float]:
        """With under 40 training speakers of some digit, a share of synthetic voices is added."""
        briefing = self.briefing
        if (
            not (briefing.built_in_voices_allowed and briefing.vocabulary.has_digits)
            or briefing.channel.recorded_only
        ):
            return None, 0
        words = briefing.vocabulary.words or ()
        digits = [word for word in words if word in Vocabulary()]
        speakers = min(len({u.speaker for u in briefing.train if digit in u.words}) for digit in digits)
        if speakers >= _FEW_SPEAKERS:
            return None, 0
        voices = survey(open_corpus(BUILT_IN).saying(Vocabulary()))[0].utterances
        share = min(0.3, 2 / (2 + speakers)) * len(digits) / len(words)
        return Sampler([u for u in voices if u.words[0] in words], briefing.channel), share

    def batch(self, step: int, rng: np.random.Generator) -> list[TrainingExample]:
        form = _FORMS[step % len(_FORMS)]
        batch: list[TrainingExample] = []
        seconds = 0.0
        while len(batch) < _WORDS_A_STEP // max(form, 1) and seconds < _SECONDS_A_STEP:
            if self._pool_size:
                batch.append(reused := self._pool(form, int(rng.integers(self._pool_size))))
                seconds += len(reused.features) / FRAME_RATE_HZ
            else:
                batch.append(fresh := self._fresh(form, rng))
                seconds += fresh.release.seconds
        return batch

    def features(self, batch: Sequence[TrainingExample]) -> Batch:
        if releases := [example.release for example in batch if isinstance(example, Labelled)]:
            return self.front_end.features(releases, self.briefing.device)
        return Batch.of([each.features for each in batch if isinstance(each, Reused)], self.briefing.device)

    def _fresh(self, form: int, rng: np.random.Generator) -> Labelled:
        source = self._synthetic if self._synthetic and rng.random() < self._synthetic_share else self._own
        example = source.example(form, rng)
        return Labelled(self.briefing.channel.release(example.speech, rng), example.words)

    def _reused(self, form: int, number: int) -> Reused:
        release, words = self._fresh(form, rng_for(self.briefing.seed, "stock", form, number))
        return Reused(self.front_end(release), words)

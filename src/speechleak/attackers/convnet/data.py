"""What `convnet` trains on: releases, with their words."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from speechleak.attackers.interface import Briefing
from speechleak.attackers.training_speech import converted_voices, synthetic_share
from speechleak.attackers.validation import Labelled
from speechleak.audio.levels import unclipped
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.talk import surround
from speechleak.corpora.trials import Speech
from speechleak.learning.analyses import FRAME_RATE_HZ
from speechleak.learning.audio_augmentation import perturb_surroundings
from speechleak.learning.batches import Batch
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.sampling import AS_RECORDED, Example, Sampler
from speechleak.metrics.vocabulary import Words
from speechleak.obfuscations.channel import Channel

EXTRA_SPEECH = -1
"""The form of an example of extra speech. Any other is a chain's length, or `AS_RECORDED`."""
# The form in successive steps. Single words teach which sound is which word.
_FORMS = (AS_RECORDED, 3, AS_RECORDED, 1, AS_RECORDED, 2)
_WORDS_A_STEP, _SECONDS_A_STEP, _EXTRA_SECONDS_A_STEP = 32.0, 48.0, 24.0
_EXTRA_EVERY, _UNMUTED_SHARE = 5, 0.5
_AMID_TALK_SHARE, _REAL_TALK_SHARE, _TALK_S = 0.5, 0.5, 2.0


class Reused(NamedTuple):
    """An example of a slow obfuscation. Its features are kept, since they are smaller than its release."""

    features: Array
    words: Words


TrainingExample = Labelled | Reused


class TrainingData:
    def __init__(
        self, briefing: Briefing, ends: Sequence[int], extra_steps: int, without: Sequence[str] = ()
    ) -> None:
        """`ends` are the steps that end each round. The first `extra_steps` have extra speech alone."""
        self._ends = ends
        self.briefing, self._extra_steps, self._converts = briefing, extra_steps, "conversion" not in without
        self._synthetic = Sampler(briefing.synthetic, briefing.channel)
        self._synthetic_share = 0 if "synthesis" in without else synthetic_share(briefing)
        self._extra = Sampler(briefing.extra_speech, briefing.channel)
        self._real_talk = [utterance for utterance in briefing.talk if not utterance.synthetic]
        self._synthetic_talk = [utterance for utterance in briefing.talk if utterance.synthetic]
        self._no_real_speech = all(utterance.synthetic for utterance in briefing.train)
        self.front_end = FrontEnd.fit(
            briefing.channel, briefing.train, briefing.validation, briefing.seed, key=briefing.key
        )
        self._costly = briefing.channel.obfuscation.costly
        self._pool = cache(self._reused)
        # What little a detector lets through would not teach the words.
        self._unmuted = replace(briefing.channel, obfuscation=briefing.channel.obfuscation.without_muting)
        self._unmuted_share = _UNMUTED_SHARE * (self._costly and not self._unmuted.obfuscation.costly)

    @cached_property
    def _own(self) -> Sampler:
        """Made on demand, since cached weights need no voices converted."""
        voices = converted_voices(self.briefing, self._ends[-1] * _WORDS_A_STEP) if self._converts else None
        return Sampler(self.briefing.train, self.briefing.channel, voices)

    def form(self, step: int) -> int:
        # Extra speech keeps coming later on, so that what it taught is not forgotten.
        if self._extra_steps and (step < self._extra_steps or step % _EXTRA_EVERY == 0):
            return EXTRA_SPEECH
        return _FORMS[step % len(_FORMS)]

    def batch(self, step: int, rng: np.random.Generator) -> list[list[TrainingExample]]:
        """In groups of like length, which need little padding."""
        batch: list[TrainingExample] = []
        form = self.form(step)
        words, seconds = (
            (np.inf, _EXTRA_SECONDS_A_STEP) if form == EXTRA_SPEECH else (_WORDS_A_STEP, _SECONDS_A_STEP)
        )
        pool_size, channel = self._pool_size(step), self.briefing.channel
        if self._unmuted_share and rng.random() < self._unmuted_share:
            pool_size, channel = None, self._unmuted
        while words > 0 and seconds > 0:
            batch.append(
                self._pool(form, int(rng.integers(pool_size)))
                if pool_size
                else self._fresh(form, channel, rng)
            )
            words, seconds = words - len(batch[-1].words), seconds - _seconds(batch[-1])
        longest_s = max(map(_seconds, batch))
        groups = (
            [each for each in batch if (_seconds(each) > 0.4 * longest_s) == long] for long in (True, False)
        )
        return list(filter(None, groups))

    def _pool_size(self, step: int) -> int | None:
        """A slow obfuscation makes a few releases a step, and the rest of a batch is reused."""
        return (self._ends[bisect(self._ends, step)] - self._extra_steps) // 2 + 10 if self._costly else None

    def features(self, batch: Sequence[TrainingExample]) -> Batch:
        if releases := [example.release for example in batch if isinstance(example, Labelled)]:
            return self.front_end.features(releases, self.briefing.device)
        return Batch.of([each.features for each in batch if isinstance(each, Reused)], self.briefing.device)

    def _fresh(self, form: int, channel: Channel, rng: np.random.Generator) -> Labelled:
        if form == EXTRA_SPEECH:
            source, form = self._extra, AS_RECORDED
        else:
            # A string has several words, so it is drawn that much more seldom.
            odds = self._synthetic_share / (self._words_an_example if form == AS_RECORDED else 1)
            source = (
                self._synthetic if rng.random() * (odds + 1 - self._synthetic_share) < odds else self._own
            )
        example = source.example(form, rng)
        if self.briefing.talk and source is not self._extra and rng.random() < _AMID_TALK_SHARE:
            example = self._amid_talk(example, source is self._own, rng)
        foreign = source is not self._own or (
            self._no_real_speech and not self.briefing.channel.recorded_only
        )
        speech = perturb_surroundings(example.speech, rng) if foreign else example.speech
        return Labelled(channel.release(speech, rng), example.words)

    def _amid_talk(self, example: Example, own: bool, rng: np.random.Generator) -> Example:
        """Synthetic words get synthetic talk too, or the model could find them by their voice alone."""
        talk = (
            self._real_talk
            if (own or rng.random() < _REAL_TALK_SHARE) and self._real_talk
            else self._synthetic_talk
        )
        before, after = (rng.uniform(0, _TALK_S, 2) * RATE_HZ).astype(int)
        sides = surround(example.speech.samples, "", talk or self._real_talk, (before, after), rng)
        return Example(
            Speech(unclipped(np.concatenate([sides[0], example.speech.samples, sides[1]]))), example.words
        )

    @cached_property
    def _words_an_example(self) -> float:
        """How many times as many a synthetic recording has as a real one."""
        sides = (self.briefing.synthetic or self.briefing.train, self.briefing.train)
        synthetic, own = (np.mean([len(utterance.words) for utterance in side]) for side in sides)
        return float(synthetic / own)

    def _reused(self, form: int, number: int) -> Reused:
        release, words = self._fresh(
            form, self.briefing.channel, rng_for(self.briefing.seed, "reused", form, number)
        )
        return Reused(self.front_end(release), words)


def _seconds(example: TrainingExample) -> float:
    return example.release.seconds if isinstance(example, Labelled) else len(example.features) / FRAME_RATE_HZ

"""What the acoustic model is pretrained on: real and synthetic speech, through the family of obfuscations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from torch import Tensor

import family
from speechleak.audio.releases import RATE_HZ, Array, Spectrogram, Waveform
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.survey import refuse, survey
from speechleak.corpora.synthetic.catalogue import SHIPPED, TALK
from speechleak.corpora.trials import Speech, string_together
from speechleak.learning import audio_augmentation
from speechleak.learning.analyses import MEL_BANDS, SpectrogramAnalysis
from speechleak.learning.feature_augmentation import augment_features
from speechleak.learning.mel_estimation import MelEstimator
from speechleak.learning.sampling import Example, Sampler
from speechleak.learning.views import View, views_of
from speechleak.learning.voice_conversion import converted
from speechleak.metrics.vocabulary import Vocabulary, Words
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.pairs import draw_pairs

_SECONDS = 32
_CONVERSIONS = 2
_WIDE_RANGE_SHARE = 0.3
_TALK_SHARE, _LOUD_NOISE_SHARE = 0.35, 0.08


@dataclass(frozen=True)
class Batch:
    levels: Tensor
    lengths: Tensor
    transcripts: list[Words]
    digits: bool
    ordered: bool
    speech: list[Array]
    """Each row's samples, before any room or noise."""


def speech_of(source: Path) -> list[Utterance]:
    """Nobody of a test or validation split."""
    corpus = open_corpus(source).saying(Vocabulary(None))
    corpus = replace(corpus, utterances=tuple(u for u in corpus.utterances if u.split in ("", "train")))
    corpus, problems = survey(corpus)
    refuse(problems)
    return list(corpus.utterances)


def _in_any_order(examples: list[Example], rng: np.random.Generator) -> Example:
    first, second = examples[:: rng.choice([1, -1])]
    pauses_s = [0, rng.uniform(0, 0.4), 0]
    speech = string_together([first.speech.samples, second.speech.samples], pauses_s, "silence", rng)
    return Example(speech, first.words + second.words)


def _heard(speech: Speech, rng: np.random.Generator) -> Speech:
    if rng.random() < _LOUD_NOISE_SHARE:
        speech = replace(
            speech, samples=audio_augmentation.with_noise(speech.samples, rng.uniform(-3, 10), rng)
        )
    return audio_augmentation.perturb_surroundings(speech, rng)


class Batches:
    def __init__(self, sentences: Sequence[Utterance], *, augmented: bool = True) -> None:
        """Unless `augmented`, voices are not converted, and features stay in step with their speech."""
        self.augmented = augmented
        self.sentences = self._in_more_voices(sentences)
        lengths = np.array([each.sound.length for each in self.sentences])
        self._shares = lengths / lengths.sum()
        self._front_end = cache(self._fit)

    @cached_property
    def strings(self) -> list[Utterance]:
        return self._in_more_voices(speech_of(SHIPPED / "attackers"))

    @cached_property
    def talk(self) -> list[Utterance]:
        return self._in_more_voices(speech_of(TALK / "attackers"))

    def _in_more_voices(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        more = converted(utterances, _CONVERSIONS) if self.augmented else ()
        return sorted([*utterances, *more], key=lambda each: each.sound.length)

    def draw(self, digit_share: float, rng: np.random.Generator) -> Batch:
        while not (member := family.member(number := rng.integers(family.SIZE))).ordered and not digit_share:
            pass
        return self.through(number, not member.ordered or rng.random() < digit_share, rng)

    def through(self, number: int, digits: bool, rng: np.random.Generator) -> Batch:
        """Digit strings or sentences, through that member of the family."""
        member = family.member(number)
        channel, view, estimator = self._front_end(number)
        speech, sampler = self.strings if digits else self.sentences, Sampler([], channel)
        # Neighbours in length need little padding.
        middle = rng.integers(len(speech)) if digits else rng.choice(len(speech), p=self._shares)
        count = max(1, round(_SECONDS / (speech[middle].sound.length / RATE_HZ + 0.3)))
        places = (middle + rng.integers(-150, 150, count)).clip(0, len(speech) - 1)
        examples = [sampler.recording(speech[place], rng) for place in places]
        if digits and member.ordered and rng.random() < _TALK_SHARE:
            talk = (self.talk[place] for place in rng.integers(len(self.talk), size=5))
            examples = [
                _in_any_order([string, sampler.recording(sentence, rng)], rng)
                for string, sentence in zip(examples, talk, strict=False)
            ]
        heard = (_heard(each.speech, rng) for each in examples)
        features = view.analysis([view.restore(channel.release(each, rng)) for each in heard], "cpu")
        levels, lengths = (
            augment_features(features, view.analysis, rng) if self.augmented else features
        ).padded()
        levels = estimator(levels, lengths) if estimator else levels
        transcripts, samples = [each.words for each in examples], [each.speech.samples for each in examples]
        return Batch(levels, lengths, transcripts, digits, member.ordered, samples)

    def _fit(self, number: int) -> tuple[Channel, View, MelEstimator | None]:
        """The plainest view of a member. An audit chooses among more."""
        rng, spec = rng_for("view", number), family.member(number).spec
        channel = Channel(Obfuscation.parse(spec))
        pairs = draw_pairs(self.sentences, channel, 12, rng)
        if not isinstance(pairs[0].release, Waveform | Spectrogram):
            pairs = draw_pairs(self.sentences, channel, 60, rng)
        # The other members stand for a user's own frames, whose spectrum must be estimated.
        if not (self.augmented or isinstance(pairs[0].release, Waveform)) and number % 4:
            return (
                channel,
                View((channel.obfuscation.methods[-1].as_spectrogram,), SpectrogramAnalysis()),
                None,
            )
        views = views_of(pairs, None, MEL_BANDS)
        view = next(views)
        if spec.startswith(("lowpass", "bandstop")) and rng.random() < _WIDE_RANGE_SHARE:
            view = next(views)
        return channel, view, None if view.analysis.spectral else MelEstimator(view, pairs)

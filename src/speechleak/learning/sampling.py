"""Training examples: words, chains and recordings, drawn from a model's own speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.corpora.corpus import Utterance, by_speaker
from speechleak.corpora.trials import Speech, as_recorded, string_together
from speechleak.learning import audio_augmentation
from speechleak.metrics.vocabulary import Words
from speechleak.obfuscations.channel import Channel

AS_RECORDED = 0
_CLIPS_TO_CHAIN_ALONE = 20
_CONVERTED_SHARE = 0.65


@dataclass(frozen=True, eq=False)
class Example:
    speech: Speech
    words: Words


class Sampler:
    """Varies speed, timing and noise afresh each time, unless the releases were made beforehand."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        channel: Channel,
        voices: Mapping[str, Sequence[Utterance]] | None = None,
    ) -> None:
        """`voices` holds conversions of recordings, by the digest of each one's audio."""
        self.utterances, self.channel, self._voices = utterances, channel, voices or {}
        single_words = [utterance for utterance in utterances if len(utterance.words) == 1]
        # A stray one-word sentence in read speech is no material for chains.
        enough = 0 if all(utterance.synthetic for utterance in utterances) else len(utterances) / 5
        self.can_chain = len(single_words) > enough and not channel.recorded_only
        self._single_words, self._by_speaker = single_words, by_speaker(single_words)

    def example(self, length: int, rng: np.random.Generator, *, longest_s: float | None = None) -> Example:
        """A chain of so many words or, for `AS_RECORDED`, a recording with its own pauses."""
        if length == AS_RECORDED or not self.can_chain:
            return self.recording(self._any(rng), rng, longest_s)
        first = self._single_words[rng.integers(len(self._single_words))]
        # Other speakers' words mix in, or a speaker with few clips would give the rest of a chain away.
        own = self._by_speaker[first.speaker]
        pool = own if len(own) >= _CLIPS_TO_CHAIN_ALONE else self._single_words
        said = [first, *(pool[index] for index in rng.integers(len(pool), size=length - 1))]
        speed = audio_augmentation.random_speed(rng)
        words = [
            _levelled(
                audio_augmentation.perturb_speed(self._in_any_voice(utterance, rng).trimmed(), speed, rng),
                rng,
            )
            for utterance in said
        ]
        pause_s = max(0, rng.uniform(-0.1, 0.35)) if rng.random() < 0.85 else rng.uniform(0.35, 0.6)
        pauses_s = [rng.uniform(0, 0.5), *[pause_s] * (length - 1), rng.uniform(0.1, 0.6)]
        speech = string_together(words, pauses_s, "silence", rng)
        samples = audio_augmentation.sometimes_noisy(speech.samples, rng)
        return Example(Speech(samples, speech.boundaries), tuple(part.words[0] for part in said))

    def recording(
        self, utterance: Utterance, rng: np.random.Generator, longest_s: float | None = None
    ) -> Example:
        """With `longest_s`, a random excerpt; its words are then no longer the utterance's."""
        if self.channel.recorded_only:
            return Example(as_recorded(utterance), utterance.words)
        whole_seconds = utterance.sound.length * (utterance.sound.length % RATE_HZ == 0)
        utterance = self._in_any_voice(utterance, rng)
        sound, samples, speed = utterance.sound, utterance.samples(), audio_augmentation.random_speed(rng)
        if longest_s and (spare := len(samples) - round(longest_s * RATE_HZ * speed)) > 0:
            samples = samples[rng.integers(spare) :][: len(samples) - spare]
        elif len(utterance.words) > 1:
            samples = spectra.pad(samples, int(rng.integers(RATE_HZ // 4)), 0)
        else:  # The word moves as far as the silence around it allows.
            reach = RATE_HZ // 6
            samples = np.roll(
                samples,
                rng.integers(
                    -min(reach, sound.speech_start), min(reach, sound.length - sound.speech_end) + 1
                ),
            )
        samples = audio_augmentation.perturb_speed(samples, speed, rng)
        # Many corpora cut every clip to whole seconds, and a release's last frames depend on that.
        if whole_seconds and len(utterance.words) == 1:
            late = min(max(0, len(samples) - whole_seconds), sound.speech_start // 2)
            samples = spectra.pad(samples, 0, whole_seconds)[late : late + whole_seconds]
        return Example(
            _with_boundaries(utterance, audio_augmentation.sometimes_noisy(samples, rng)), utterance.words
        )

    def _in_any_voice(self, utterance: Utterance, rng: np.random.Generator) -> Utterance:
        voices = self._voices.get(utterance.sound.digest)
        return (
            voices[int(rng.integers(len(voices)))]
            if voices and rng.random() < _CONVERTED_SHARE
            else utterance
        )

    def _any(self, rng: np.random.Generator) -> Utterance:
        return self.utterances[int(rng.integers(len(self.utterances)))]


def _with_boundaries(utterance: Utterance, samples: Array | None = None) -> Speech:
    """For a method that works word by word, equal shares of a sentence stand in for its words."""
    samples = utterance.samples() if samples is None else samples
    edges = np.linspace(0, len(samples) / RATE_HZ, len(utterance.words) + 1).tolist()
    return Speech(samples, tuple(pairwise(edges)), utterance.name)


def _levelled(word: Array, rng: np.random.Generator) -> Array:
    return word * np.float32(0.3 * 10 ** rng.normal(0, 0.2) / max(float(np.abs(word).max()), 1e-9))

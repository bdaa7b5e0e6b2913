"""Utterances and corpora."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from speechleak.audio.files import read_span
from speechleak.audio.levels import SLIGHT_OVERSHOOT, gain_into_range, peak
from speechleak.audio.releases import RATE_HZ, Array, Waveform, mono, with_values
from speechleak.audio.resampling import at_rate
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.metrics.languages import ENGLISH
from speechleak.metrics.vocabulary import Vocabulary, Words, digits_in

SYNTHETIC_CAVEAT = "The built-in voices are synthetic, so these figures only show how speechleak works."
SYNTHETIC_NOTE = (
    f"{SYNTHETIC_CAVEAT} For real voices add --corpus fsdd, --corpus speech-commands or --corpus YOUR_FOLDER."
)
EXPORTED_MODALITY, EXPORTED_CONDITION = "exported_modality", "exported_condition"
"""The attributes in which exported trials keep how they were made."""
_READ_SPEECH_DIGIT_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Sound:
    """What a survey found out about an utterance's audio. Positions count samples at 16 kHz."""

    digest: str
    length: int
    speech_start: int
    speech_end: int
    pack: str = ""
    """The cache file that holds the decoded samples, if one does."""
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Utterance:
    path: Path
    name: str
    """The path within the corpus, with forward slashes."""
    speaker: str
    text: str
    split: str = ""
    start_s: float = 0
    end_s: float | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    words: Words = ()
    channel: int | None = None
    sound: Sound = Sound("", 0, 0, 0)
    key: str = ""
    """Its utterance id, if the corpus gives one."""

    @property
    def id(self) -> str:
        return f"{self.name}@{self.start_s:g}" if self.start_s else self.name

    @property
    def synthetic(self) -> bool:
        """The mark travels with exports, so that synthetic voices are never taken for real ones."""
        return self.attributes.get("voice") == "synthetic"

    def samples(self) -> Array:
        """One channel at 16 kHz."""
        if self.sound.pack:
            # The cache may have been cleared since, or lie on another machine.
            with suppress(FileNotFoundError):
                return np.fromfile(
                    self.sound.pack, np.float32, self.sound.length, offset=4 * self.sound.offset
                )
        return self.as_heard(read_span(self.path, (self.start_s, self.end_s)))

    def as_heard(self, recording: Waveform) -> Array:
        """One channel at 16 kHz, at a level that no method clips or rounds away."""
        samples = recording.samples
        if self.channel and samples.ndim > 1:
            if self.channel > samples.shape[1]:
                raise BadAudioError(self.path, f"has no channel {self.channel}")
            samples = samples[:, self.channel - 1]
        one = np.ascontiguousarray(mono(samples))
        gain = 1 if 1 < (highest := peak(one)) < SLIGHT_OVERSHOOT else gain_into_range(highest)
        return at_rate(with_values(recording, one * np.float32(gain)))

    def trimmed(self) -> Array:
        return self.samples()[self.sound.speech_start : self.sound.speech_end]


@dataclass(frozen=True)
class Corpus:
    name: str
    layout: str
    utterances: tuple[Utterance, ...]
    public: bool = False
    """Built in or downloaded by name, so a report may play its audio."""
    synthetic: bool = False
    problems: tuple[str, ...] = ()
    """A sentence for each entry that is unusable whatever its audio."""
    language: str = ENGLISH
    non_targets: tuple[Utterance, ...] = ()
    """Exported trials that hold no string."""

    @property
    def speakers(self) -> list[str]:
        return sorted({utterance.speaker for utterance in self.utterances})

    def spelled(self, vocabulary: Vocabulary) -> list[Words]:
        """Each utterance's words, in the vocabulary's spelling."""
        by_text = {text: vocabulary.normalise(text) for text in {u.text for u in self.utterances}}
        return [by_text[utterance.text] for utterance in self.utterances]

    def is_read_speech(self) -> bool:
        """Sentences, of which digits are hardly a part."""
        known = Vocabulary(digits_in(self.language), language=self.language)
        texts = self.spelled(known)
        words = [word for text in texts for word in text]
        digits = sum(word in known for word in words)
        return self.layout == "librispeech" or (
            len(words) > 3 * len(texts) and digits < _READ_SPEECH_DIGIT_SHARE * len(words)
        )

    def vocabulary(self, asked: Iterable[str] | None = None) -> Vocabulary:
        """The words asked for that occur here. By default the digits that do, or else all words."""
        wanted = Vocabulary.of(asked, language=self.language)
        if self.is_read_speech() and (asked is None or wanted.words is None):
            return replace(wanted, words=None)
        present = {word for text in self.spelled(wanted) for word in text}
        found = tuple(word for word in wanted.words or () if word in present)
        if wanted.words is None or (asked is None and not found):
            return replace(wanted, words=tuple(sorted(present)))
        if not found:
            raise SpeechleakError(f"Nobody in {self.name} says any of: {', '.join(wanted.words)}.")
        return replace(wanted, words=found)

    def saying(self, vocabulary: Vocabulary) -> Corpus:
        """Only the utterances with a sensitive word, each with its `words`."""
        pairs = zip(self.utterances, self.spelled(vocabulary), strict=True)
        return replace(
            self,
            utterances=tuple(replace(u, words=words) for u, words in pairs if vocabulary.sensitive(words)),
        )


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    grouped = defaultdict(list)
    for utterance in utterances:
        grouped[utterance.speaker].append(utterance)
    return dict(sorted(grouped.items()))


def hours_of(utterances: Iterable[Utterance]) -> float:
    return sum(utterance.sound.length for utterance in utterances) / RATE_HZ / 3600


def content_fingerprint(utterances: Iterable[Utterance]) -> str:
    return fingerprint([(u.id, u.speaker, u.words, u.sound.digest) for u in utterances])

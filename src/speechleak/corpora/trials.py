"""What is spoken once and attacked once."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from speechleak.audio.levels import unclipped
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.seeds import rng_for, seed_for
from speechleak.corpora.corpus import Utterance, by_speaker
from speechleak.corpora.talk import surround
from speechleak.metrics.vocabulary import Words

Gap = Literal["silence", "room"]
Boundaries = tuple[tuple[float, float], ...]
"""Each word's start and end, in seconds."""
_Parts = tuple[Utterance, ...]

LONGEST_CHAIN = 40
LONGEST_PAUSE_MS = 2000
MOST_HEARINGS = 20
_CHAINS_A_CLIP_SERVES_IN = 3
_MOST_CHAINS_A_SPEAKER = 40
_ROOM_BELOW_SPEECH_DB = 40
TALK_S = (10, 20)


@dataclass(frozen=True)
class Recorded:
    """Each file as it is."""


@dataclass(frozen=True)
class Single:
    """One word as a running recorder hears it."""

    gap: Gap = field(default="silence", kw_only=True)


@dataclass(frozen=True)
class Chain:
    """Trimmed words by one speaker, with pauses between them."""

    pause_ms: float
    length: int = 10
    gap: Gap = "silence"
    hearings: int = 1
    """How often the string is spoken and released, each time from other recordings."""

    def __post_init__(self) -> None:
        if not 1 <= self.hearings <= MOST_HEARINGS:
            raise SpeechleakError(f"A string has 1 to {MOST_HEARINGS} hearings.")
        if not 2 <= self.length <= LONGEST_CHAIN:
            raise SpeechleakError(f"A chain has 2 to {LONGEST_CHAIN} words; for one word use 'single'.")
        if not 0 <= self.pause_ms <= LONGEST_PAUSE_MS or 0 < self.pause_ms < 1:
            raise SpeechleakError(f"The pause is in milliseconds, from 0 to {LONGEST_PAUSE_MS}.")


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """A string somewhere in 10 to 20 s of other talk."""

    length: int = 0
    """0 takes recorded strings of any length, and makes chains of four."""

    def __post_init__(self) -> None:
        if self.length:
            Chain(0, self.length)

    @property
    def chain(self) -> Chain:
        """What single words are made into."""
        return Chain(200, self.length or 4)


@dataclass(frozen=True)
class Continuous:
    """Long recordings from beginning to end, in windows."""


Modality = Recorded | Single | Chain | Conversation | Continuous
Searched = Conversation | Continuous
"""The attacker is told neither where a string is nor whether there is one."""
_MODALITIES: dict[str, type[Modality]] = {kind.__name__.lower(): kind for kind in get_args(Modality)}


def parse_modality(spec: str) -> Modality:
    name, items = specs.split(spec)
    if name.lower() not in _MODALITIES:
        raise unknown("modality", name, _MODALITIES)
    try:
        return specs.build(_MODALITIES[name.lower()], items)
    except SpeechleakError as error:
        raise SpeechleakError(f"Modality '{spec}': {error}") from error


def modality_name(modality: Modality) -> str:
    return specs.describe(type(modality).__name__.lower(), modality)


@dataclass(frozen=True, eq=False)
class Speech:
    """Clean audio at 16 kHz, before any obfuscation."""

    samples: Array
    boundaries: Boundaries | None = None
    name: str = ""
    """The corpus file that it is, if it is one."""


@dataclass(frozen=True)
class Trial:
    id: str
    modality: Modality
    parts: tuple[Utterance, ...]
    seed: int
    talk: tuple[Utterance, ...] = ()
    """What a conversation's other talk is drawn from."""
    missing_words: int = 0
    """A non-target trial holds no string. The attacker is told to look for one of so many words."""
    repetitions: tuple[tuple[Utterance, ...], ...] = ()
    """The parts of each further hearing."""

    @property
    def hearings(self) -> list[Trial]:
        again = (
            replace(self, parts=parts, seed=seed_for(self.seed, "hearing", number), repetitions=())
            for number, parts in enumerate(self.repetitions)
        )
        return [self, *again]

    @property
    def speaker(self) -> str:
        return self.parts[0].speaker

    @property
    def words(self) -> Words:
        return () if self.missing_words else tuple(word for part in self.parts for word in part.words)

    @property
    def attributes(self) -> dict[str, str]:
        """Those that all of its recordings share."""
        first, *rest = (part.attributes for part in self.parts)
        return {key: value for key, value in first.items() if all(other.get(key) == value for other in rest)}

    def speech(self) -> Speech:
        if isinstance(self.modality, Recorded | Continuous):
            return as_recorded(self.parts[0])
        if isinstance(self.modality, Conversation):
            return self._conversation(self.modality)
        rng = rng_for(self.seed, "pauses")
        words = [part.trimmed() for part in self.parts]
        lead_in_s, tail_s = rng.uniform(0.1, 0.6), rng.uniform(0.5, 0.7)
        if isinstance(self.modality, Chain):
            pauses_s = [lead_in_s, *[self.modality.pause_ms / 1000] * (len(words) - 1), tail_s]
        else:
            # A running recorder does not stop with the word, so the length must not give it away.
            pauses_s = [lead_in_s, tail_s + max(0, 0.9 - len(words[0]) / RATE_HZ)]
        return string_together(words, pauses_s, self.modality.gap, rng)

    def _conversation(self, modality: Conversation) -> Speech:
        rng = rng_for(self.seed, "talk")
        if len(self.parts) > 1:
            pauses_s = [modality.chain.pause_ms / 1000] * (len(self.parts) + 1)
            string = string_together(
                [part.trimmed() for part in self.parts], pauses_s, "silence", rng
            ).samples
        else:
            string = self.parts[0].samples()
        # More talk takes a missing string's place, or the length would tell that it is missing.
        length = round(rng.uniform(*TALK_S) * RATE_HZ) + len(string) * bool(self.missing_words)
        start = int(rng.integers(length))
        before, after = surround(string, self.speaker, self.talk, (start, length - start), rng)
        return Speech(unclipped(np.concatenate([before, *[string] * (not self.missing_words), after])))


def as_recorded(utterance: Utterance) -> Speech:
    samples = utterance.samples()
    speech = as_one_word(samples) if len(utterance.words) == 1 else Speech(samples)
    return replace(speech, name=utterance.name)


def as_one_word(samples: Array) -> Speech:
    """Any sound, for a method that works word by word."""
    return Speech(samples, ((0, len(samples) / RATE_HZ),))


def string_together(
    words: Sequence[Array], pauses_s: Sequence[float], gap: Gap, rng: np.random.Generator
) -> Speech:
    """Words with a pause before each and one after the last."""
    pauses = [round(pause * RATE_HZ) for pause in pauses_s]
    samples = np.zeros(sum(pauses) + sum(map(len, words)), np.float32)
    boundaries, position = [], 0
    for word, pause in zip(words, pauses, strict=False):
        start, position = position + pause, position + pause + len(word)
        samples[start:position] = word
        boundaries.append((start / RATE_HZ, position / RATE_HZ))
    if gap == "room":
        # It runs under the words too, as a room does. Noise in the gaps alone would mark their edges.
        level = math.sqrt(float(samples @ samples) / sum(map(len, words))) * 10 ** (
            -_ROOM_BELOW_SPEECH_DB / 20
        )
        samples += rng.standard_normal(len(samples), np.float32) * np.float32(level)
    return Speech(samples, tuple(boundaries))


def make_trials(
    utterances: Sequence[Utterance], modality: Recorded | Single | Chain, seed: int
) -> list[Trial]:
    """`single` and chains use one-word recordings only. A speaker with too few for a chain gets none."""
    if not isinstance(modality, Recorded):
        utterances = [utterance for utterance in utterances if len(utterance.words) == 1]
    if isinstance(modality, Chain):
        drawn = {
            f"{speaker}#{number}": hearings
            for speaker, said in by_speaker(utterances).items()
            for number, hearings in enumerate(_draw_chains(said, modality, rng_for(seed, "chains", speaker)))
            if hearings
        }
    else:
        drawn = {utterance.id: [(utterance,)] for utterance in utterances}
    return [
        Trial(name, modality, parts, seed_for(seed, "trial", name), repetitions=tuple(more))
        for name, (parts, *more) in drawn.items()
    ]


def _draw_chains(said: list[Utterance], chain: Chain, rng: np.random.Generator) -> list[list[_Parts]]:
    takes = defaultdict(list)
    for utterance in said:
        takes[utterance.words].append(utterance)
    said = [utterance for utterance in said if len(takes[utterance.words]) >= chain.hearings]
    if len(said) < chain.length:
        return []
    count = min(_MOST_CHAINS_A_SPEAKER, math.ceil(_CHAINS_A_CLIP_SERVES_IN * len(said) / chain.length))
    # All first hearings are drawn before any other, so that the strings do not depend on their number.
    firsts = [
        tuple(said[index] for index in rng.choice(len(said), chain.length, replace=False))
        for _ in range(count)
    ]
    return [
        _hearings(first, takes, chain.hearings, rng) if chain.hearings > 1 else [first] for first in firsts
    ]


def _hearings(
    first: _Parts, takes: Mapping[Words, list[Utterance]], count: int, rng: np.random.Generator
) -> list[_Parts]:
    """No recording serves twice. None if the speaker has too few of some word for that."""
    used, times = {part.id for part in first}, Counter(part.words for part in first)
    if any(len(takes[word]) < count * times[word] for word in times):
        return []
    spare = {
        word: [
            takes[word][index]
            for index in rng.permutation(len(takes[word]))
            if takes[word][index].id not in used
        ]
        for word in times
    }
    return [first, *(tuple(spare[part.words].pop() for part in first) for _ in range(count - 1))]

"""`asr`: a pretrained recogniser that has never heard of the obfuscation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.recogniser import Expected, Recogniser
from speechleak.attackers.asr.models.whisper import Whisper
from speechleak.attackers.interface import Briefing, Candidate, Intercept
from speechleak.attackers.scoring import score_known_length
from speechleak.audio.releases import Release, Spectrogram, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.corpora.trials import Searched
from speechleak.learning.accelerators import frozen, mixed_precision
from speechleak.learning.analyses import FRAME_RATE_HZ
from speechleak.learning.batches import in_batches
from speechleak.metrics.vocabulary import Vocabulary, Words

_FRAMES_A_BATCH = {"cpu": 6000, "mps": 12_000, "cuda": 48_000}


class _Part(NamedTuple):
    """A release, or one of the parts that a long one is cut into."""

    number: int
    place: int
    parts: int
    frames: Tensor

    def share_of(self, words: Words) -> Words:
        """The words that fall into this part if they are spread evenly."""
        return words[len(words) * self.place // self.parts : len(words) * (self.place + 1) // self.parts]


class Asr:
    free_transcript: Expected = "anything"

    def __init__(self, briefing: Briefing, model: str = hub.DEFAULT_MODEL, decode: str = "auto") -> None:
        self.briefing = briefing
        # Held to the word list, it would take any other talk for those words.
        free = decode == "open" or (decode == "auto" and briefing.context != "none")
        self.words = None if free else briefing.vocabulary.words
        self.recogniser = _recogniser(hub.model_folder(model), briefing.vocabulary.language)
        self.recogniser.requires_grad_(False).eval().to(briefing.device)
        self.prepare()
        frozen(self.recogniser, briefing.device)

    def prepare(self) -> None:
        """An ignorant attacker has nothing to do beforehand."""

    def frames(self, releases: Sequence[Release]) -> list[Tensor]:
        """What `model_input` takes, 50 frames a second."""
        readable = [release for release in releases if isinstance(release, Waveform | Spectrogram)]
        if len(readable) < len(releases):
            raise SpeechleakError(
                "'asr' cannot read frames of an unknown kind. Use 'asr-tuned' or 'convnet'."
            )
        return self.recogniser.acoustics(readable)

    def model_input(self, recordings: Sequence[Tensor], padded_length: int) -> Tensor:
        """The recogniser's acoustics, as one batch."""
        return pad_batch(recordings, padded_length, self.recogniser.silence)

    def guess(self, intercepts: Sequence[Intercept]) -> list[list[Candidate]]:
        counts = [intercept.word_count for intercept in intercepts]
        found: list[dict[int, list[Candidate]]] = [{} for _ in intercepts]
        for parts, words, states in self._encoded([each.release for each in intercepts], self.words, counts):
            with mixed_precision(self.briefing.device), torch.no_grad():
                if words:
                    ranked = self.recogniser.choose(states, words, [counts[part.number] for part in parts])
                else:
                    seconds = [len(part.frames) / FRAME_RATE_HZ for part in parts]
                    ranked = [[best] for best in self.recogniser.transcribe(states, seconds)]
            for part, candidates in zip(parts, ranked, strict=True):
                found[part.number][part.place] = candidates
        guesses = [parts[0] if len(parts) == 1 else [_joined(parts)] for parts in found]
        return [
            [Candidate(densest_string(ranked[0].text, each.word_count, self.briefing.vocabulary))]
            if not self.words and (self.briefing.context == "around" or isinstance(each.modality, Searched))
            else ranked
            for ranked, each in zip(guesses, intercepts, strict=True)
        ]

    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterable[list[float]]:
        if self.words:
            scorer = partial(self.log_probabilities, self.words)
            return score_known_length(scorer, self.briefing.vocabulary, intercepts, texts)
        transcripts = [[tuple(text.split()) for text in asked] for asked in texts]
        return self.log_probabilities(None, [intercept.release for intercept in intercepts], transcripts)

    def log_probabilities(
        self, words: Words | None, releases: Sequence[Release], transcripts: Sequence[Sequence[Words]]
    ) -> list[list[float]]:
        """Of each release's transcripts: among strings of these words or, without words, among all texts."""
        counts = [max(map(len, asked), default=1) for asked in transcripts]
        totals = [np.zeros(len(asked)) for asked in transcripts]
        for parts, allowed, states in self._encoded(releases, words, counts):
            for part, own_states in zip(parts, states, strict=True):
                if asked := [part.share_of(transcript) for transcript in transcripts[part.number]]:
                    with mixed_precision(self.briefing.device), torch.no_grad():
                        totals[part.number] += self.recogniser.score(own_states[None], allowed, asked)
        return [total.tolist() for total in totals]

    def _encoded(
        self, releases: Sequence[Release], words: Words | None, counts: Sequence[int]
    ) -> Iterator[tuple[list[_Part], Words | None, Tensor]]:
        """Batches of one padded length: their parts, the words that those are held to, and their states."""
        waiting = defaultdict(list)
        for number, frames in enumerate(row for batch in in_batches(releases) for row in self.frames(batch)):
            # Audio beyond the model's window goes in parts, whose word counts nobody knows.
            pieces = frames.clone().tensor_split(-(-len(frames) // self.recogniser.longest_frames))
            allowed = words if len(pieces) == 1 else None
            known: Expected = "words" if counts[number] > 1 else "a word"
            for place, piece in enumerate(pieces):
                length = self.recogniser.padded_length(len(piece), known if allowed else self.free_transcript)
                waiting[length, allowed].append(_Part(number, place, len(pieces), piece))
        for (length, allowed), parts in waiting.items():
            size = max(1, _FRAMES_A_BATCH[self.briefing.device] // length)
            for start in range(0, len(parts), size):
                batch = parts[start : start + size]
                with mixed_precision(self.briefing.device), torch.no_grad():
                    states = self.recogniser.encode(self.model_input([part.frames for part in batch], length))
                if not states[-1].isfinite().all():
                    raise SpeechleakError(
                        "The recogniser gave values that are not numbers, so there is no result."
                    )
                yield batch, allowed, states[-1]


def _recogniser(folder: Path, language: str) -> Recogniser:
    if hub.family(folder) == hub.WHISPER:
        return Whisper(folder, language)
    from speechleak.attackers.asr.models.ctc import Ctc  # It loads transformers, which takes seconds.

    return Ctc(folder)


def _joined(parts: dict[int, list[Candidate]]) -> Candidate:
    best = [parts[place][0] for place in sorted(parts)]
    return Candidate(" ".join(each.text for each in best), sum(each.log_probability or 0 for each in best))


def densest_string(text: str, count: int, vocabulary: Vocabulary) -> str:
    """The `count` sensitive words of a transcript that lie closest together."""
    words = vocabulary.normalise(text)
    places = [place for place, word in enumerate(words) if word in vocabulary]
    runs = (places[first : first + count] for first in range(len(places) - count + 1))
    return " ".join(words[place] for place in min(runs, key=lambda run: run[-1] - run[0], default=places))


def pad_batch(recordings: Sequence[Tensor], padded_length: int, fill: float) -> Tensor:
    batch = recordings[0].new_full((len(recordings), padded_length, *recordings[0].shape[1:]), fill)
    for row, frames in zip(batch, recordings, strict=True):
        row[: len(frames)] = frames[:padded_length]
    return batch

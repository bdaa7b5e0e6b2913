"""`asr`: a pretrained recogniser that has never heard of the obfuscation."""

from collections import defaultdict
from collections.abc import Sequence

import torch
import transformers
from torch import Tensor

from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.ctc import Ctc
from speechleak.attackers.asr.models.recogniser import Expected, Recogniser
from speechleak.attackers.asr.models.whisper import Whisper
from speechleak.attackers.interface import Briefing, Intercept
from speechleak.audio.releases import Release, Spectrogram, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.learning.accelerators import frozen, mixed_precision
from speechleak.learning.batches import in_batches
from speechleak.learning.front_end import FRAME_RATE_HZ
from speechleak.metrics.vocabulary import Words

_FRAMES_A_BATCH = {"cpu": 6000, "mps": 12_000, "cuda": 48_000}


class Asr:
    free_transcript: Expected = "anything"

    def __init__(self, briefing: Briefing, model: str = hub.DEFAULT_MODEL, decode: str = "auto") -> None:
        self.briefing = briefing
        self.words = None if decode == "open" else briefing.vocabulary.words
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = hub.model_folder(model)
        self.recogniser: Recogniser = (Whisper if hub.family(folder) == hub.WHISPER else Ctc)(folder)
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

    def guess(self, intercepts: Sequence[Intercept]) -> list[list[str]]:
        counts = [intercept.word_count for intercept in intercepts]
        return self.recognise([intercept.release for intercept in intercepts], self.words, counts)

    @torch.no_grad()
    def recognise(
        self, releases: Sequence[Release], words: Words | None, counts: Sequence[int]
    ) -> list[list[str]]:
        """Ranked strings of so many of these words or, without words, one free transcript each."""
        batches = defaultdict(list)
        for number, frames in enumerate(row for batch in in_batches(releases) for row in self.frames(batch)):
            # What is longer than the model can model_input goes in parts, whose word counts nobody knows.
            parts = frames.clone().tensor_split(-(-len(frames) // self.recogniser.longest_frames))
            bound = words if len(parts) == 1 else None
            known: Expected = "words" if counts[number] > 1 else "a word"
            for place, part in enumerate(parts):
                padded_length = self.recogniser.padded_length(
                    len(part), known if bound else self.free_transcript
                )
                batches[padded_length, bound].append((number, place, part))
        heard: list[dict[int, list[str]]] = [{} for _ in releases]
        for (padded_length, bound), waiting in batches.items():
            size = max(1, _FRAMES_A_BATCH[self.briefing.device] // padded_length)
            for start in range(0, len(waiting), size):
                numbers, places, recordings = zip(*waiting[start : start + size], strict=True)
                found = self._decode(recordings, padded_length, bound, [counts[number] for number in numbers])
                for number, place, ranked in zip(numbers, places, found, strict=True):
                    heard[number][place] = ranked
        return [
            parts[0] if len(parts) == 1 else [" ".join(parts[place][0] for place in sorted(parts))]
            for parts in heard
        ]

    def _decode(
        self, recordings: Sequence[Tensor], padded_length: int, words: Words | None, counts: list[int]
    ) -> list[list[str]]:
        with mixed_precision(self.briefing.device):
            states = self.recogniser.encode(self.model_input(recordings, padded_length))[-1]
            if not states.isfinite().all():
                raise SpeechleakError(
                    "The recogniser gave values that are not numbers, so there is no result."
                )
            if words:
                return self.recogniser.choose(states, words, counts)
            seconds = [len(frames) / FRAME_RATE_HZ for frames in recordings]
            return [[text] for text in self.recogniser.transcribe(states, seconds)]


def pad_batch(recordings: Sequence[Tensor], padded_length: int, fill: float) -> Tensor:
    batch = recordings[0].new_full((len(recordings), padded_length, *recordings[0].shape[1:]), fill)
    for row, frames in zip(batch, recordings, strict=True):
        row[: len(frames)] = frames[:padded_length]
    return batch

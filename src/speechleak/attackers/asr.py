"""`asr`: a pretrained recogniser that has never heard of the obfuscation."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch import Tensor

from speechleak.attackers.devices import frozen, mixed_precision
from speechleak.attackers.front_end import FRAME_RATE_HZ
from speechleak.attackers.interface import Briefing, Guess, Intercept
from speechleak.attackers.recognisers import hub
from speechleak.attackers.recognisers.ctc import Ctc
from speechleak.attackers.recognisers.recogniser import Expected, Recogniser
from speechleak.attackers.recognisers.whisper import Whisper
from speechleak.audio.releases import Array, Release, Spectrogram, Waveform
from speechleak.base.errors import SpeechleakError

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

    def frames(self, release: Release) -> Array:
        """What `hear` takes, 50 frames a second."""
        if not isinstance(release, Waveform | Spectrogram):
            raise SpeechleakError(
                "'asr' cannot read frames of an unknown kind. Use 'asr-tuned' or 'convnet'."
            )
        return self.recogniser.acoustics(release)

    def hear(self, recordings: Sequence[Array], canvas: int) -> Tensor:
        """The recogniser's acoustics, as one batch."""
        return self.on_canvas(recordings, canvas, self.recogniser.silence)

    def on_canvas(self, recordings: Sequence[Array], canvas: int, fill: float) -> Tensor:
        batch = np.full((len(recordings), canvas, *recordings[0].shape[1:]), fill, np.float32)
        for row, frames in zip(batch, recordings, strict=True):
            row[: len(frames)] = frames[:canvas]
        return torch.from_numpy(batch).to(self.briefing.device)

    @torch.no_grad()
    def guess(self, intercepts: Sequence[Intercept]) -> list[Guess]:
        # What is longer than the model can hear goes in parts, whose word counts nobody knows.
        batches = defaultdict(list)
        for number, intercept in enumerate(intercepts):
            frames = self.frames(intercept.release)
            parts = np.array_split(frames, -(-len(frames) // self.recogniser.longest_frames))
            bound = bool(self.words) and len(parts) == 1
            known: Expected = "words" if intercept.word_count > 1 else "a word"
            for place, part in enumerate(parts):
                canvas = self.recogniser.canvas(len(part), known if bound else self.free_transcript)
                batches[canvas, bound].append((number, place, part))
        heard: list[dict[int, list[str]]] = [{} for _ in intercepts]
        for (canvas, bound), waiting in batches.items():
            size = max(1, _FRAMES_A_BATCH[self.briefing.device] // canvas)
            for start in range(0, len(waiting), size):
                numbers, places, recordings = zip(*waiting[start : start + size], strict=True)
                counts = [intercepts[number].word_count for number in numbers] if bound else None
                for number, place, ranked in zip(
                    numbers, places, self._decode(recordings, canvas, counts), strict=True
                ):
                    heard[number][place] = ranked
        return [
            parts[0] if len(parts) == 1 else " ".join(parts[place][0] for place in sorted(parts))
            for parts in heard
        ]

    def _decode(self, recordings: Sequence[Array], canvas: int, counts: list[int] | None) -> list[list[str]]:
        with mixed_precision(self.briefing.device):
            states = self.recogniser.encode(self.hear(recordings, canvas))[-1]
            if not states.isfinite().all():
                raise SpeechleakError(
                    "The recogniser gave values that are not numbers, so there is no result."
                )
            if counts and self.words:
                return self.recogniser.choose(states, self.words, counts)
            seconds = [len(frames) / FRAME_RATE_HZ for frames in recordings]
            return [[text] for text in self.recogniser.transcribe(states, seconds)]

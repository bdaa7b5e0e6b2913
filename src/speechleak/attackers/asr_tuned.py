"""`asr-tuned`: a pretrained recogniser, fine-tuned on the obfuscation."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from speechleak.attackers import augmentation
from speechleak.attackers.asr import Asr
from speechleak.attackers.devices import frozen, mixed_precision
from speechleak.attackers.effort import TUNING_SECONDS_A_STEP, tuning_steps
from speechleak.attackers.front_end import FrontEnd
from speechleak.attackers.interface import Briefing
from speechleak.attackers.layers import Trunk
from speechleak.attackers.muon import Muon, muon_and_adam
from speechleak.attackers.recognisers import hub
from speechleak.attackers.rehearsal import AS_RECORDED, Example, Rehearsal
from speechleak.attackers.training import seed_torch, train
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.metrics.vocabulary import Words

_RESTORER_STEPS_A_STEP = 3
_RESTORER_BANDS = 120
_CROP_S = 3
_LONGEST_S = 25
_DISTILLATION = 9
_ENCODER_RATE, _GENTLE_RATE = 2e-4, 2e-5


class Restorer(nn.Module):
    """From a front end's picture of the release to the acoustics of the clean speech."""

    def __init__(self, layers: int, bands: int, outputs: int) -> None:
        super().__init__()
        self.trunk = Trunk(layers, bands, spectral=False, width=256, dilations=(1, 2, 4, 1, 2, 4, 1, 1))
        self.out = nn.Linear(256, Trunk.STRIDE * outputs)

    def forward(self, pictures: Tensor) -> Tensor:
        batch, frames = pictures.shape[:2]
        whole = nn.functional.pad(pictures, (0, 0, 0, 0, 0, frames % Trunk.STRIDE))
        vectors, _ = self.trunk(whole, torch.full((batch,), frames, device=pictures.device))
        return self.out(vectors).reshape(batch, whole.shape[1], -1)[:, :frames].float() / 3


@dataclass(frozen=True, eq=False)
class Lesson:
    frames: list[Array]
    clean: list[Array]
    """The acoustics before the device, if the release keeps their timing."""
    transcripts: list[Words]


class TunedAsr(Asr):
    """Audio goes to the model as it is. Anything else passes a restorer, which first learns on its own.

    Then restorer and encoder learn together: from the transcript, and from the states that the untouched
    encoder has on the clean speech. The decoder stays as it is, and so keeps its knowledge of the language.
    """

    def __init__(
        self, briefing: Briefing, model: str = hub.DEFAULT_MODEL, decode: str = "auto", steps: int = 0
    ) -> None:
        self.batches = _by_length(briefing.train)
        self.steps = steps or tuning_steps(briefing.effort, len(self.batches), briefing.channel.nearly_clean)
        self.rehearsal = Rehearsal(briefing.train, briefing.channel)
        self.front_end: FrontEnd | None = None
        self.restorer: Restorer | None = None
        self.losses: list[float] = []
        self.free_transcript = "anything" if briefing.channel.nearly_clean else "words"
        super().__init__(briefing, model, decode)

    def frames(self, release: Release) -> Array:
        return self.front_end(release) if self.front_end else super().frames(release)

    def hear(self, recordings: Sequence[Array], canvas: int) -> Tensor:
        return (
            self.restorer(self.on_canvas(recordings, canvas, 0))
            if self.restorer
            else super().hear(recordings, canvas)
        )

    def prepare(self) -> None:
        briefing = self.briefing
        front_end, picture = self.rehearsal.fit_front_end(briefing.seed, _RESTORER_BANDS)
        restoring_share = 0.0
        if not front_end.reads_plain_audio:
            seed_torch(briefing.seed, "restorer")
            outputs = self.recogniser.acoustics(Waveform(briefing.train[0].samples(), RATE_HZ)).shape[1]
            self.front_end, self.restorer = front_end, Restorer(*picture, outputs).to(briefing.device)
            restoring_share = 0.15
            self._train_restorer(self.restorer, restoring_share)
        self._tune(restoring_share)

    def _key(self, stage: str) -> str:
        return self.briefing.key and fingerprint(self.briefing.key, stage, self.steps)

    def _train_restorer(self, restorer: Restorer, share: float) -> None:
        def draw(step: int, rng: np.random.Generator) -> Lesson:
            examples = [
                self.rehearsal.example(rng.choice([AS_RECORDED, 3]), rng, longest_s=_CROP_S)
                for _ in range(16)
            ]
            return self._lesson(examples, rng)

        def loss_of(lesson: Lesson) -> Tensor:
            canvas = self.recogniser.canvas(max(map(len, lesson.frames)), "a word")
            with mixed_precision(self.briefing.device):
                return (self.hear(lesson.frames, canvas) - Asr.hear(self, lesson.clean, canvas)).abs().mean()

        train(
            restorer,
            muon_and_adam(restorer, 2e-3, 0.05),
            draw,
            loss_of,
            steps=_RESTORER_STEPS_A_STEP * self.steps,
            seed=(self.briefing.seed, "restorer"),
            key=self._key("restorer"),
            progress=lambda done: self.briefing.progress(share * done),
        )

    def _tune(self, share_done: float) -> None:
        briefing, recogniser = self.briefing, self.recogniser
        teacher = frozen(copy.deepcopy(recogniser.encoder), briefing.device)
        for name, part in recogniser.named_children():
            if name != "encoder":
                frozen(part, briefing.device)
        weights = {name: value for name, value in recogniser.encoder.named_parameters() if "pos" not in name}
        for value in weights.values():
            value.requires_grad_(True)
        rate = _GENTLE_RATE if briefing.channel.nearly_clean else _ENCODER_RATE
        optimisers = [
            Muon([value for value in weights.values() if value.ndim == 2], rate, weight_decay=0),
            torch.optim.AdamW(
                [value for value in weights.values() if value.ndim != 2], rate, (0.9, 0.98), fused=True
            ),
        ]
        student = nn.ModuleList([recogniser.encoder])
        if self.restorer:
            student.append(self.restorer)
            optimisers += muon_and_adam(self.restorer, 5e-4, 0.05)

        @cache
        def order(epoch: int) -> Array:
            return rng_for(briefing.seed, "epoch", epoch).permutation(len(self.batches))

        def draw(step: int, rng: np.random.Generator) -> Lesson:
            if self.rehearsal.can_chain and step % 2:
                length = int(rng.choice([1, 4, 7, 10]))
                count = TUNING_SECONDS_A_STEP // _heard_s(1, length)
                return self._lesson([self.rehearsal.example(length, rng) for _ in range(int(count))], rng)
            epoch, place = divmod(step // (1 + self.rehearsal.can_chain), len(self.batches))
            return self._lesson(
                [self.rehearsal.recording(u, rng) for u in self.batches[order(epoch)[place]]], rng
            )

        def loss_of(lesson: Lesson) -> Tensor:
            several = max(map(len, lesson.transcripts)) > 1
            canvas = recogniser.canvas(max(map(len, lesson.frames)), "words" if several else "a word")
            with mixed_precision(briefing.device):
                acoustics = self.hear(lesson.frames, canvas)
                states = recogniser.encode(acoustics)
                loss = recogniser.loss(states[-1], lesson.transcripts)
                if not lesson.clean:
                    return loss
                clean = Asr.hear(self, lesson.clean, canvas)
                with torch.no_grad():
                    wanted = recogniser.encode(clean, teacher)
            distances = [
                (got.float() - want).abs().mean() / want.float().abs().mean()
                for got, want in zip(states[::-2], wanted[::-2], strict=True)
            ]
            return loss + _DISTILLATION * torch.stack(distances).mean() + (acoustics - clean).abs().mean()

        self.losses = train(
            student,
            optimisers,
            draw,
            loss_of,
            steps=self.steps,
            seed=(briefing.seed, "tuning"),
            key=self._key("tuning"),
            progress=lambda done: briefing.progress(share_done + (1 - share_done) * done),
        )

    def _lesson(self, examples: list[Example], rng: np.random.Generator) -> Lesson:
        channel = self.briefing.channel
        if not channel.recorded_only:  # A large model soon learns a few dozen voices by heart.
            examples = [
                replace(each, speech=augmentation.in_another_voice(each.speech, rng)) for each in examples
            ]
        frames = [self.frames(channel.release(example.speech, rng)) for example in examples]
        in_step = self.restorer or (channel.obfuscation.methods and channel.obfuscation.keeps_time)
        clean = [
            self.recogniser.acoustics(Waveform(example.speech.samples, RATE_HZ))
            for example in examples
            if in_step
        ]
        return Lesson(frames, clean, [example.words for example in examples])


def _heard_s(seconds: float, words: int) -> float:
    """About how long a recording is once padded."""
    return max(seconds + 1, 8) if words > 1 else seconds + 0.5


def _by_length(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Batches of like length, which need little padding. They hold no audio, so any corpus fits in memory."""
    batches: list[list[Utterance]] = []
    for utterance in sorted(utterances, key=lambda utterance: utterance.sound.length):
        seconds = utterance.sound.length / RATE_HZ
        if seconds > _LONGEST_S:
            break
        if (
            not batches
            or (len(batches[-1]) + 0.5) * _heard_s(seconds, len(utterance.words)) > TUNING_SECONDS_A_STEP
        ):
            batches.append([])
        batches[-1].append(utterance)
    if not batches:
        raise SpeechleakError(f"'asr-tuned' needs training recordings of at most {_LONGEST_S} s.")
    return batches

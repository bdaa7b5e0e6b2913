"""`asr-tuned`: a pretrained recogniser, fine-tuned on the obfuscation."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from speechleak.attackers.asr import Asr, on_canvas
from speechleak.attackers.attempts import trained_with_care
from speechleak.attackers.devices import frozen, mixed_precision
from speechleak.attackers.effort import tuning_steps
from speechleak.attackers.interface import Briefing
from speechleak.attackers.lessons import Lesson, Lessons
from speechleak.attackers.muon import Muon, muon_and_adam
from speechleak.attackers.recognisers import hub
from speechleak.attackers.restorer import Restorer
from speechleak.attackers.training import seed_torch, train
from speechleak.audio.releases import RATE_HZ, Release, Waveform
from speechleak.base.seeds import fingerprint
from speechleak.metrics.vocabulary import Words

_RESTORER_STEPS_A_STEP, _RESTORING_SHARE = 3, 0.15
_RESTORER_BANDS = 120
_DISTILLATION = 9
_ENCODER_RATE, _GENTLE_RATE = 2e-4, 2e-5

_Tuned = tuple[nn.Module, Restorer | None]


class TunedAsr(Asr):
    """Audio goes to the model as it is. Anything else passes a restorer, which first learns on its own.

    Then restorer and encoder learn together: from the transcript, and from the states that the untouched
    encoder has on the clean speech. The decoder stays as it is, and so keeps its knowledge of the language.
    """

    def __init__(
        self, briefing: Briefing, model: str = hub.DEFAULT_MODEL, decode: str = "auto", steps: int = 0
    ) -> None:
        nearly_clean = briefing.channel.nearly_clean
        self.lessons = Lessons(briefing)
        self.steps = steps or tuning_steps(briefing.effort, len(self.lessons.batches), nearly_clean)
        self.front_end, self.picture = self.lessons.rehearsal.fit_front_end(briefing.seed, _RESTORER_BANDS)
        self.restorer: Restorer | None = None
        self.losses: list[float] = []
        self.free_transcript = "anything" if nearly_clean else "words"
        super().__init__(briefing, model, decode)

    def frames(self, releases: Sequence[Release]) -> list[Tensor]:
        if self.restorer:
            return self.front_end.pictures(releases, self.briefing.device).rows()
        return super().frames(releases)

    def hear(self, recordings: Sequence[Tensor], canvas: int) -> Tensor:
        if self.restorer:
            return self.restorer(on_canvas(recordings, canvas, 0))
        return super().hear(recordings, canvas)

    def prepare(self) -> None:
        briefing, recogniser = self.briefing, self.recogniser
        pretrained, restorer = recogniser.encoder, None
        for name, part in recogniser.named_children():
            if name != "encoder":
                frozen(part, briefing.device)
        if not self.front_end.reads_plain_audio:
            restorer = self._trained_restorer()

        def attempt(gently: bool) -> tuple[_Tuned, float]:
            tuned = recogniser.encoder, self.restorer = copy.deepcopy((pretrained, restorer))
            self._tune(frozen(copy.deepcopy(pretrained), briefing.device), gently)
            return tuned, self._merit()

        if briefing.channel.obfuscation.methods:
            recogniser.encoder, self.restorer = trained_with_care(briefing, attempt)
        else:  # The clean control is its own check.
            self._tune(frozen(copy.deepcopy(pretrained), briefing.device), gently=False)

    @torch.no_grad()
    def _merit(self) -> float:
        """How much better two recordings fit their own transcripts than each other's, as Student's t.

        Free transcripts would not show it: they are at chance long before nothing is heard any more.
        """
        recogniser, lesson, gains = self.recogniser, self.lessons.examination(), []
        for first in range(0, len(lesson.releases) - 1, 2):
            two = slice(first, first + 2)
            pair, transcripts = self.frames(lesson.releases[two]), lesson.transcripts[two]
            length = min(map(len, pair))  # Or the lengths alone would tell them apart.
            with mixed_precision(self.briefing.device):
                acoustics = self.hear([frames[:length] for frames in pair], self._canvas(length, transcripts))
                states = recogniser.encode(acoustics)[-1]
                swapped, own = (recogniser.loss(side, transcripts) for side in (states.flip(0), states))
            gains.append(float(swapped - own))
        return float(np.sum(gains) / np.sqrt(len(gains) * np.var(gains) + 1e-12)) if len(gains) > 1 else 0

    def _canvas(self, frames: int, transcripts: Sequence[Words]) -> int:
        return self.recogniser.canvas(frames, "words" if max(map(len, transcripts)) > 1 else "a word")

    def _key(self, *stage: object) -> str:
        return self.briefing.key and fingerprint(self.briefing.key, stage, self.steps)

    def _trained_restorer(self) -> Restorer:
        briefing = self.briefing
        (acoustics,) = Asr.frames(self, [Waveform(briefing.train[0].samples(), RATE_HZ)])
        seed_torch(briefing.seed, "restorer")
        restorer = self.restorer = Restorer(*self.picture, acoustics.shape[1]).to(briefing.device)

        def loss_of(lesson: Lesson) -> Tensor:
            frames, clean = self.frames(lesson.releases), Asr.frames(self, lesson.clean)
            canvas = self.recogniser.canvas(max(map(len, frames)), "a word")
            with mixed_precision(briefing.device):
                return (self.hear(frames, canvas) - Asr.hear(self, clean, canvas)).abs().mean()

        train(
            restorer,
            muon_and_adam(restorer, 2e-3, 0.05),
            self.lessons.excerpts,
            loss_of,
            steps=_RESTORER_STEPS_A_STEP * self.steps,
            seed=(briefing.seed, "restorer"),
            key=self._key("restorer"),
            progress=lambda done: briefing.progress(_RESTORING_SHARE * done),
        )
        return restorer

    def _tune(self, teacher: nn.Module, gently: bool) -> None:
        briefing, encoder = self.briefing, self.recogniser.encoder
        weights = [value.requires_grad_() for name, value in encoder.named_parameters() if "pos" not in name]
        rate = (_GENTLE_RATE if briefing.channel.nearly_clean else _ENCODER_RATE) / (4 if gently else 1)
        optimisers = [
            Muon([value for value in weights if value.ndim == 2], rate, weight_decay=0),
            torch.optim.AdamW([value for value in weights if value.ndim != 2], rate, (0.9, 0.98), fused=True),
        ]
        student, share_done = nn.ModuleList([encoder]), 0.0
        if self.restorer:
            student.append(self.restorer)
            optimisers += muon_and_adam(self.restorer, 5e-4, 0.05)
            share_done = _RESTORING_SHARE
        self.losses = train(
            student,
            optimisers,
            self.lessons.transcribed,
            lambda lesson: self._loss(lesson, teacher),
            steps=self.steps,
            seed=(briefing.seed, "tuning"),
            key=self._key("tuning", gently),
            progress=lambda done: briefing.progress(share_done + (1 - share_done) * done),
        )

    def _loss(self, lesson: Lesson, teacher: nn.Module) -> Tensor:
        recogniser, obfuscation = self.recogniser, self.briefing.channel.obfuscation
        in_step = self.restorer or (obfuscation.methods and obfuscation.keeps_time)
        frames, before = self.frames(lesson.releases), Asr.frames(self, lesson.clean) if in_step else None
        canvas = self._canvas(max(map(len, frames)), lesson.transcripts)
        with mixed_precision(self.briefing.device):
            acoustics = self.hear(frames, canvas)
            states = recogniser.encode(acoustics)
            loss = recogniser.loss(states[-1], lesson.transcripts)
            if not before:
                return loss
            clean = Asr.hear(self, before, canvas)
            with torch.no_grad():
                wanted = recogniser.encode(clean, teacher)
        distances = [
            (got.float() - want).abs().mean() / want.float().abs().mean()
            for got, want in zip(states[::-2], wanted[::-2], strict=True)
        ]
        return loss + _DISTILLATION * torch.stack(distances).mean() + (acoustics - clean).abs().mean()

"""`asr-tuned`: a pretrained recogniser, fine-tuned on the obfuscation."""

import copy
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from speechleak.attackers.asr.data import TuningBatch, TuningData
from speechleak.attackers.asr.feature_mapping import FeatureMapping
from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.pretrained import Asr, pad_batch
from speechleak.attackers.effort import tuning_steps_with_more_speech
from speechleak.attackers.interface import Briefing
from speechleak.attackers.validation import train_with_retry, validation_score, validation_set
from speechleak.audio.releases import RATE_HZ, Release, Waveform, mixed_down
from speechleak.base.seeds import fingerprint
from speechleak.learning.accelerators import frozen, mixed_precision
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.optimisers import Muon, muon_and_adam
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.vocabulary import Words
from speechleak.obfuscations.channel import Channel

_MAPPING_STEPS_A_STEP, _MAPPING_SHARE = 3, 0.15
_MAPPING_BANDS = 120
_DISTILLATION = 9
_ENCODER_RATE, _FALLBACK_RATE = 2e-4, 2e-5

_Tuned = tuple[nn.Module, FeatureMapping | None]


class TunedAsr(Asr):
    """Audio goes to the model as it is. Anything else passes a feature mapping, which first learns alone.

    Then mapping and encoder learn together: from the transcript, and from the states that the untouched
    encoder has on the clean speech. The decoder stays as it is, and so keeps its knowledge of the language.
    """

    def __init__(
        self, briefing: Briefing, model: str = hub.DEFAULT_MODEL, decode: str = "auto", steps: int = 0
    ) -> None:
        nearly_clean = briefing.channel.nearly_clean
        self.data = TuningData(briefing)
        self.steps = steps or tuning_steps_with_more_speech(
            briefing.effort, self.data.own_batches, len(self.data.batches), nearly_clean
        )
        self.front_end = FrontEnd.fit(
            briefing.channel, briefing.train, briefing.validation, briefing.seed, _MAPPING_BANDS
        )
        self.mapping: FeatureMapping | None = None
        obfuscation = briefing.channel.obfuscation
        aligned = obfuscation.without_shuffle.keeps_time or self.front_end.aligned
        self.distils = bool(obfuscation.methods) and aligned and not obfuscation.shuffle
        """Clean and released frames are compared one by one, which a shuffle makes meaningless."""
        self.unshuffled = _unshuffled(briefing.channel) if aligned else None
        self.free_transcript = "anything" if nearly_clean or briefing.context != "none" else "words"
        super().__init__(briefing, model, decode)

    def frames(self, releases: Sequence[Release]) -> list[Tensor]:
        if self.mapping:
            return self.front_end.features(releases, self.briefing.device).rows()
        return super().frames([mixed_down(self.front_end.view.restore(each)) for each in releases])

    def model_input(self, recordings: Sequence[Tensor], padded_length: int) -> Tensor:
        if self.mapping:
            return self.mapping(pad_batch(recordings, padded_length, 0))
        return super().model_input(recordings, padded_length)

    def prepare(self) -> None:
        briefing, recogniser = self.briefing, self.recogniser
        pretrained, mapping = recogniser.encoder, None
        for name, part in recogniser.named_children():
            if name != "encoder":
                frozen(part, briefing.device)
        # A mapping that has no frames to learn from is a last resort.
        if not (self.front_end.reads_plain_audio or (self.front_end.spectral and not self.unshuffled)):
            mapping = self._trained_mapping()

        teacher = frozen(copy.deepcopy(pretrained), briefing.device)
        if not briefing.channel.obfuscation.methods:  # The clean control is its own check.
            self._tune(teacher, fallback=False)
            return
        recordings, _ = validation_set(briefing)
        # A recogniser that is tuned on read speech is validated on it, whatever words it is then tested on.
        listed = all(word in briefing.vocabulary for example in recordings for word in example.words)
        scorer = partial(self.log_probabilities, self.words if listed else None)

        def attempt(fallback: bool) -> tuple[_Tuned, float]:
            tuned = recogniser.encoder, self.mapping = copy.deepcopy((pretrained, mapping))
            self._tune(teacher, fallback)
            return tuned, validation_score(recordings, scorer)

        recogniser.encoder, self.mapping = train_with_retry(briefing, attempt)

    def _padded_length(self, frames: int, transcripts: Sequence[Words]) -> int:
        return self.recogniser.padded_length(frames, "words" if max(map(len, transcripts)) > 1 else "a word")

    def _key(self, *stage: object) -> str:
        return self.briefing.key and fingerprint(self.briefing.key, stage, self.steps)

    def _trained_mapping(self) -> FeatureMapping:
        briefing = self.briefing
        (acoustics,) = Asr.frames(self, [Waveform(briefing.train[0].samples(), RATE_HZ)])
        seed_torch(briefing.seed, "restorer")
        mapping = self.mapping = FeatureMapping(*self.front_end.shape, acoustics.shape[1]).to(briefing.device)

        if not self.unshuffled:
            return mapping

        def loss_of(batch: TuningBatch) -> Tensor:
            frames, clean = self.frames(batch.releases), Asr.frames(self, batch.clean)
            padded_length = self.recogniser.padded_length(max(map(len, frames)), "a word")
            with mixed_precision(briefing.device):
                return (
                    (self.model_input(frames, padded_length) - Asr.model_input(self, clean, padded_length))
                    .abs()
                    .mean()
                )

        train(
            mapping,
            lambda: muon_and_adam(mapping, 2e-3, 0.05),
            partial(self.data.excerpts, self.unshuffled),
            loss_of,
            steps=_MAPPING_STEPS_A_STEP * self.steps,
            seed=(briefing.seed, "restorer"),
            key=self._key("restorer"),
            progress=lambda done: briefing.progress(_MAPPING_SHARE * done),
        )
        return mapping

    def _tune(self, teacher: nn.Module, fallback: bool) -> None:
        briefing, encoder = self.briefing, self.recogniser.encoder
        weights = [value.requires_grad_() for name, value in encoder.named_parameters() if "pos" not in name]
        rate = (_FALLBACK_RATE if briefing.channel.nearly_clean else _ENCODER_RATE) / (4 if fallback else 1)
        optimisers = [
            Muon([value for value in weights if value.ndim == 2], rate, weight_decay=0),
            torch.optim.AdamW([value for value in weights if value.ndim != 2], rate, (0.9, 0.98), fused=True),
        ]
        student, share_done = nn.ModuleList([encoder]), 0.0
        if self.mapping:
            student.append(self.mapping)
            optimisers += muon_and_adam(self.mapping, 5e-4, 0.05)
            share_done = _MAPPING_SHARE
        train(
            student,
            lambda: optimisers,
            self.data.transcribed,
            lambda batch: self._loss(batch, teacher),
            steps=self.steps,
            seed=(briefing.seed, "tuning"),
            key=self._key("tuning", fallback),
            progress=lambda done: briefing.progress(share_done + (1 - share_done) * done),
        )

    def _loss(self, batch: TuningBatch, teacher: nn.Module) -> Tensor:
        recogniser = self.recogniser
        frames, before = self.frames(batch.releases), Asr.frames(self, batch.clean) if self.distils else None
        padded_length = self._padded_length(max(map(len, frames)), batch.transcripts)
        with mixed_precision(self.briefing.device):
            acoustics = self.model_input(frames, padded_length)
            states = recogniser.encode(acoustics)
            loss = recogniser.loss(states[-1], batch.transcripts)
            if not before:
                return loss
            clean = Asr.model_input(self, before, padded_length)
            with torch.no_grad():
                wanted = recogniser.encode(clean, teacher)
        distances = [
            (got.float() - want).abs().mean() / want.float().abs().mean()
            for got, want in zip(states[::-2], wanted[::-2], strict=True)
        ]
        return loss + _DISTILLATION * torch.stack(distances).mean() + (acoustics - clean).abs().mean()


def _unshuffled(channel: Channel) -> Channel:
    """The channel that a feature mapping learns from."""
    rest = channel.obfuscation.without_shuffle
    return Channel(rest, channel.condition) if channel.obfuscation.shuffle and rest.keeps_time else channel

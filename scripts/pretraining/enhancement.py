"""Make the weights of the network that estimates clean speech. It starts from the acoustic model that ships.

    python scripts/pretraining/enhancement.py PLAIN_STEPS TAUGHT_STEPS FOLDER...

Name only corpora that the acoustic model was trained on, since one record lists the speakers of both.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

import family
from batches import Batch, Batches, speech_of
from speechleak.attackers.asr.models import hub
from speechleak.attackers.asr.models.whisper import Whisper
from speechleak.attackers.convnet.acoustic_model import AcousticModel, letters_of, spelling_loss
from speechleak.audio.releases import RATE_HZ, Array, Waveform
from speechleak.base import specs
from speechleak.base.seeds import fingerprint
from speechleak.corpora.corpus import content_fingerprint
from speechleak.learning import batches
from speechleak.learning.accelerators import frozen, mixed_precision
from speechleak.learning.analyses import FRAME_RATE_HZ, RANGE_DB, TOP, MelAnalysis
from speechleak.learning.enhancement.network import USUAL_PITCH_HZ, WEIGHTS, EnhancementNet, VocoderInput
from speechleak.learning.layers import within
from speechleak.learning.optimisers import muon_and_adam
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.vocabulary import Vocabulary

BATCHES_A_STEP, DIGIT_SHARE = 2, 0.4
LEARNING_RATE, WEIGHT_DECAY = 1.2e-3, 0.03
SPELLING_WEIGHT, VOICING_WEIGHT, PITCH_WEIGHT = 0.1, 0.1, 0.1
# How much more often than in the family each method is drawn. The others need no estimate.
METHODS = {
    "smooth": 1.6,
    "thirdoctave": 6,
    "resample": 0.6,
    "melbands": 1,
    "cepstrum": 1.5,
    "lowpass": 1,
    "bandstop": 1,
}
TEACHER, LAYER_WEIGHTS = "openai/whisper-tiny", (0.3, 0.5, 0.7, 1.5)
DIGITS = Vocabulary()
PITCH_WINDOW, PERIODS, PERIODIC = 640, slice(RATE_HZ // 400, RATE_HZ // 65), 0.45


def targets_of(speech: list[Array]) -> tuple[VocoderInput, Array]:
    """And the number of frames. Pitch is the peak of the autocorrelation, after Boersma (1993)."""
    levels = MelAnalysis()([Waveform(samples, RATE_HZ) for samples in speech], "cpu")
    power = batches.Batch.of(speech, "cpu").power(PITCH_WINDOW, RATE_HZ // FRAME_RATE_HZ, 1024).values
    window = torch.fft.rfft(torch.hann_window(PITCH_WINDOW), 1024).abs() ** 2
    own, windows = (torch.fft.irfft(side) for side in (power, window))
    lags = torch.arange(PERIODS.start, PERIODS.stop)
    correlation = own[..., PERIODS] / own[..., :1].clamp(min=1e-12) * windows[0] / windows[PERIODS]
    # Twice the period fits as well as the period, so longer ones must fit a little better.
    strength, place = (correlation - 0.1 * (lags / lags[0]).log2()).max(dim=-1)
    bands = levels.values[:, :, 0]
    voiced = (strength > PERIODIC) & (bands.amax(dim=-1) > TOP / 2)
    return VocoderInput(
        bands, voiced.float(), (RATE_HZ / lags[place] / USUAL_PITCH_HZ).log2()
    ), levels.lengths


class Teacher:
    """A recogniser's encoder. A small error in the spectrum matters if it changes what this one hears."""

    def __init__(self) -> None:
        self.whisper = frozen(Whisper(hub.model_folder(TEACHER)).eval(), "cpu")

    def loss(self, found: Tensor, wanted: Tensor, inside: Tensor) -> Tensor:
        with torch.no_grad():
            targets = self._states(wanted, inside)
        errors = (
            (state - target).float()[inside].abs().mean() / target.float()[inside].abs().mean()
            for state, target in zip(self._states(found, inside), targets, strict=True)
        )
        return sum(weight * error for weight, error in zip(LAYER_WEIGHTS, errors, strict=True))

    def _states(self, levels: Tensor, inside: Tensor) -> list[Tensor]:
        size = (2 * levels.shape[1], self.whisper.bands)
        bands = functional.interpolate((levels * inside[..., None])[:, None], size, mode="bilinear")[:, 0]
        with mixed_precision("cpu"):
            return self.whisper.encode(bands * (RANGE_DB / TOP / 40) - 0.5)


class Training(nn.Module):
    """It keeps spelling too, or it would forget which sounds follow which."""

    def __init__(self) -> None:
        super().__init__()
        known = AcousticModel()
        known.load_pretrained()
        self.net, self.letters, self.digits = EnhancementNet(), known.letters, known.sequence
        self.net.stems, self.net.context = known.stems, known.context
        for layer in (self.net.out, *(detail[-1] for detail in self.net.details)):
            nn.init.zeros_(layer.weight)

    def loss(self, batch: Batch, teacher: Teacher | None) -> Tensor:
        wanted, lengths = targets_of(batch.speech)
        with mixed_precision("cpu"):
            vectors, inside = self.net.context(self.net.stem(batch.levels), batch.lengths)
            found = self.net.estimate(batch.levels, vectors)
            if batch.digits:
                texts = [DIGITS.indices(DIGITS.normalise(" ".join(words))) for words in batch.transcripts]
                loss = SPELLING_WEIGHT * spelling_loss(self.digits(vectors), inside, texts)
            else:
                texts = list(map(letters_of, batch.transcripts))
                loss = SPELLING_WEIGHT * spelling_loss(self.letters(vectors), inside, texts)
        frames = min(found.levels.shape[1], wanted.levels.shape[1])
        counted = within(torch.minimum(batch.lengths, torch.from_numpy(lengths)), frames)[..., 0]
        if teacher:
            loss = loss + teacher.loss(found.levels[::2, :frames], wanted.levels[::2, :frames], counted[::2])
        found, wanted = (
            VocoderInput(*(part[:, :frames][counted] for part in side)) for side in (found, wanted)
        )
        # Loud sounds carry the words, and what lies near the floor is mostly the room.
        weights = 0.3 + torch.maximum(wanted.levels, found.levels.detach()) / 2
        return (
            loss
            + (weights * (found.levels - wanted.levels).abs()).mean()
            + VOICING_WEIGHT * functional.binary_cross_entropy_with_logits(found.voicing, wanted.voicing)
            + PITCH_WEIGHT * (wanted.voicing * (found.pitch - wanted.pitch).abs()).mean()
        )


def odds_of(spec: str) -> float:
    """Where little is left of the speech, there is little to learn either."""
    name, (value, *_) = specs.split(spec.partition("+")[0] + ",0")
    if name not in METHODS:
        return 0
    hopeless = (
        float(value) > 300 if name in ("smooth", "thirdoctave") else name == "resample" and float(value) < 600
    )
    return METHODS[name] * (0.2 if hopeless else 1)


def main(plain_steps: int, taught_steps: int, folders: list[str]) -> None:
    sentences = [utterance for folder in folders for utterance in speech_of(Path(folder))]
    source, teacher = Batches(sentences, augmented=False), Teacher()
    odds = np.array([odds_of(family.member(number).spec) for number in range(family.SIZE)])
    seed_torch("enhancement")
    model = Training()

    def draw(step: int, rng: np.random.Generator) -> list[tuple[Batch, Teacher | None]]:
        members = rng.choice(family.SIZE, BATCHES_A_STEP, p=odds / odds.sum()).tolist()
        taught = teacher if step >= plain_steps else None  # It takes most of a step's time.
        return [(source.through(number, rng.random() < DIGIT_SHARE, rng), taught) for number in members]

    losses = train(
        model, lambda: muon_and_adam(model, LEARNING_RATE, WEIGHT_DECAY), draw,
        lambda drawn: sum(model.loss(*each) for each in drawn) / len(drawn),
        steps=plain_steps + taught_steps, seed="enhancement",
        key=fingerprint("enhancement", content_fingerprint(sentences), plain_steps, taught_steps),
        progress=lambda done: print(f"\r{done:.1%}", end="", flush=True),
    )  # fmt: skip
    print("\nLoss by tenths:", np.round([part.mean() for part in np.array_split(losses, 10)], 3))
    save_file({name: value.half().contiguous() for name, value in model.net.state_dict().items()}, WEIGHTS)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])

"""Speech activity: is anyone speaking in this frame?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.conditions import Sounds, scaled_noise
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.splits import Split
from speechleak.learning.analyses import FRAME_RATE_HZ
from speechleak.learning.audio_augmentation import coloured_noise
from speechleak.learning.batches import Batch
from speechleak.learning.layers import STRIDE, Trunk
from speechleak.learning.training import seed_torch
from speechleak.metrics.figures import by_speaker
from speechleak.metrics.intervals import Estimate, bootstrap
from speechleak.obfuscations.channel import Channel
from speechleak.utility.features import FeatureExtractor
from speechleak.utility.training import fit

_SCENE_S = 8
_TRAINING_SCENES, _TEST_SCENES = 200, 100
_STEPS, _BATCH = 200, 8
_FRAME = RATE_HZ * STRIDE // FRAME_RATE_HZ
_FRAMES = _SCENE_S * RATE_HZ // _FRAME
_SPEECH_RANGE_DB = 35


@dataclass(frozen=True, eq=False)
class _Scene:
    samples: Array
    speaking: Array
    speaker: str


def speech_activity(channel: Channel, split: Split, noise: Sounds | None, seed: int) -> Estimate:
    """Matthews' correlation × 100 over frames of 40 ms, for unseen speakers in noise at 0 to 20 dB."""
    rng = rng_for(seed, "scenes")
    training = [_scene(split.train, noise, rng) for _ in range(_TRAINING_SCENES)]
    tested = [_scene(split.test, noise, rng) for _ in range(_TEST_SCENES)]
    extractor = FeatureExtractor.fit(channel, [scene.samples for scene in training], seed)
    features = extractor.features([scene.samples for scene in training], "train")
    labels = torch.from_numpy(np.stack([scene.speaking for scene in training])).float()
    seed_torch(seed, "activity")
    trunk = Trunk(*features[0].shape[1:], spectral=False, width=64, dilations=(1, 2, 4, 8))
    head = nn.Linear(64, 1)

    def logits(batch: Sequence[Array]) -> Tensor:
        frames = head(trunk(*Batch.of(batch, "cpu").padded())[0])[:, :_FRAMES, 0]
        return nn.functional.pad(frames, (0, _FRAMES - frames.shape[1]))

    def loss_of(batch: Array) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(
            logits([features[index] for index in batch]), labels[batch]
        )

    fit(
        nn.ModuleList([trunk, head]), loss_of, len(features), batch=_BATCH, steps=_STEPS, rate=3e-3, seed=seed
    )
    with torch.no_grad():
        found = logits(extractor.features([scene.samples for scene in tested], "test")).numpy() > 0
    truth = np.stack([scene.speaking for scene in tested])
    cells = (part.sum(axis=1) for part in (found & truth, found & ~truth, ~found & truth, ~found & ~truth))
    rows = by_speaker([scene.speaker for scene in tested], *cells)
    value, error = bootstrap(rows, _matthews)
    return Estimate(float(value), float(error), len(rows), limits=(-100, 100))


def _matthews(sums: Array) -> Array:
    hits, false_alarms, misses, rejections = sums.T
    margins = (hits + false_alarms) * (hits + misses) * (rejections + false_alarms) * (rejections + misses)
    return 100 * (hits * rejections - false_alarms * misses) / np.sqrt(margins.clip(1))


def _scene(utterances: Sequence[Utterance], noise: Sounds | None, rng: np.random.Generator) -> _Scene:
    """Stretches of one speaker with pauses between. The truth is read off the clean speech's energy."""
    first = utterances[int(rng.integers(len(utterances)))]
    own = [utterance for utterance in utterances if utterance.speaker == first.speaker]
    samples = np.zeros(_SCENE_S * RATE_HZ, np.float32)
    position = int(rng.integers(2 * RATE_HZ))
    while position < len(samples):
        utterance = own[rng.integers(len(own))]
        said = utterance.trimmed() if len(utterance.words) == 1 else utterance.samples()
        length = int(rng.uniform(1, 3) * RATE_HZ)
        stretch = said[rng.integers(max(1, len(said) - length)) :][: min(length, len(samples) - position)]
        samples[position : position + len(stretch)] = stretch / said.std()
        position += len(stretch) + int(rng.uniform(0.5, 2.5) * RATE_HZ)
    power = (samples.reshape(_FRAMES, -1) ** 2).mean(axis=1)
    speaking = spectra.decibels(power) > -_SPEECH_RANGE_DB
    source = noise.draw(rng) if noise else coloured_noise(int(rng.integers(3)))
    samples += scaled_noise(source, len(samples), 10 ** (-rng.uniform(0, 20) / 10), rng)
    return _Scene(samples * np.float32(0.5 / np.abs(samples).max()), speaking, first.speaker)

"""Train the join score that `unshred` ships with.

    python scripts/train_joins.py READ_SPEECH WORDS

The shipped weights come from LibriSpeech's train-clean-5 and the training speakers of Speech Commands.
A few speakers of each corpus are left aside, for development.
"""

import sys

import numpy as np
import soxr
import torch
from torch import Tensor, nn

from speechleak.audio.releases import RATE_HZ, Array
from speechleak.corpora.conditions import reverberate, simulated_room
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import training_split
from speechleak.corpora.survey import survey
from speechleak.learning import audio_augmentation
from speechleak.learning.sampling import Sampler
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.unshred.cues import Evidence
from speechleak.restorers.unshred.joins import HIDDEN, WEIGHTS, describe, join_scores

STEPS = 12_000
TOWER, EMBEDDING = 128, 32


def training_speakers(source: str) -> tuple[Utterance, ...]:
    return training_split(survey(open_corpus(source).saying(Vocabulary(None)))[0], seed=0).train


def recording(sentences: tuple[Utterance, ...], words: Sampler, rng: np.random.Generator) -> list[Array]:
    """Blocks in their true order, of speech as some device in some room might have recorded it."""
    block_s = rng.choice([0.05, 0.1, 0.1, 0.1, 0.2, 0.2, 0.5])
    if (kind := rng.random()) < 0.65:
        samples = sentences[rng.integers(len(sentences))].samples()
        length = int(rng.uniform(40, 90) * block_s * RATE_HZ)
        samples = samples[rng.integers(max(1, len(samples) - length)) :][:length]
    elif kind < 0.85:  # Whole clips, for the sake of their rooms' noise, which no codec has touched.
        samples = np.concatenate(
            [words.utterances[index].samples() for index in rng.integers(len(words.utterances), size=5)]
        )
    else:
        samples = words.example(int(rng.integers(1, 9)), rng).speech.samples
    if rng.random() < 0.15:
        samples = reverberate(samples, simulated_room(rng.uniform(0.1, 0.6), rng))
    if rng.random() < 0.35:
        samples = audio_augmentation.with_noise(samples, rng.uniform(15, 55), rng)
    if rng.random() < 0.15:
        hum = np.sin(
            2 * np.pi * rng.choice([50, 60, 100, 120]) * np.arange(len(samples)) / RATE_HZ + rng.uniform(0, 7)
        )
        samples = samples + (samples.std() * 10 ** rng.uniform(-3, -1.5) * (hum + rng.normal())).astype(
            np.float32
        )
    rate_hz = int(rng.choice([800, 8000, 16_000, 44_100], p=[0.05, 0.06, 0.83, 0.06]))
    if rng.random() < 0.1:
        samples = soxr.resample(soxr.resample(samples, RATE_HZ, 8000), 8000, RATE_HZ)
    if rng.random() < 0.7 or rate_hz != RATE_HZ:
        samples = soxr.resample(samples, RATE_HZ * rng.uniform(0.92, 1.0), rate_hz)
    samples = np.rint(samples * 2**15)
    block = round(block_s * rate_hz)
    return (
        np.split(samples, np.arange(block, len(samples), block))
        if len(samples) > block
        else [samples, samples]
    )


def initial_weights(features: int, cues: int) -> dict[str, Tensor]:
    shapes = {"pair.1": (cues, HIDDEN), "pair.2": (HIDDEN, 16), "pair.3": (16,), "pair.4": (HIDDEN,)}
    for side in ("end", "start"):
        shapes |= {
            f"{side}.1": (features, TOWER), f"{side}.1.bias": (TOWER,), f"{side}.2": (TOWER, TOWER),
            f"{side}.3": (TOWER, HIDDEN + EMBEDDING + 1),
        }  # fmt: skip
    return {name: nn.Parameter(torch.randn(shape) * 0.5 / shape[0] ** 0.5) for name, shape in shapes.items()}


def main(read_speech: str, single_words: str) -> None:
    sentences, words = training_speakers(read_speech), Sampler(training_speakers(single_words), Channel())

    def draw(step: int, rng: np.random.Generator) -> list[Tensor]:
        evidence = Evidence(recording(sentences, words, rng))
        (group,) = evidence.groups()  # Recordings of this length are one group.
        cues = group.cues(group.blocks, group.blocks)
        return [torch.from_numpy(part) for part in (cues, *evidence.features)]

    def loss_of(batch: list[Tensor]) -> Tensor:
        ending, starting = describe(weights, "end", batch[1]), describe(weights, "start", batch[2])
        scores = join_scores(weights, batch[0], ending, starting)
        # As in the search, one extra node follows the last block and precedes the first.
        scores = torch.cat([scores, ending[:, -1:]], dim=1)
        scores = torch.cat([scores, nn.functional.pad(starting[:, -1], (0, 1))[None]])
        scores = scores.masked_fill(torch.eye(len(scores), dtype=torch.bool), -1e4).roll(-1, dims=1)
        return -(scores.log_softmax(0) + scores.log_softmax(1)).trace() / 100

    seed_torch("joins")
    cues, features, _ = draw(0, np.random.default_rng(0))
    weights = initial_weights(features.shape[1], len(cues))
    model = nn.ParameterList(weights.values())
    losses = train(
        model, lambda: [torch.optim.AdamW(model, 2e-3, fused=True)], draw, loss_of, steps=STEPS, seed="joins"
    )
    print("Loss by tenth of the run:", np.reshape(losses, (10, -1)).mean(axis=1).round(3))
    np.savez_compressed(WEIGHTS, **{name: value.detach().half().numpy() for name, value in weights.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])

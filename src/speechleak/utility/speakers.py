"""Speaker identity: do two releases come from the same person? Hiding the words does not hide who spoke."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.splits import Split
from speechleak.learning.batches import Batch
from speechleak.learning.layers import Trunk
from speechleak.learning.training import seed_torch
from speechleak.metrics.figures import by_speaker
from speechleak.metrics.intervals import Estimate, bootstrap, percent
from speechleak.obfuscations.channel import Channel
from speechleak.utility.features import FeatureExtractor
from speechleak.utility.speaker_pairs import with_pairs
from speechleak.utility.training import fit

_MOST_TRAINING = 3000
_LONGEST_S = 2
_STEPS, _BATCH, _WIDTH = 400, 48, 96


def speaker_error(channel: Channel, split: Split, seed: int) -> Estimate:
    """The equal error rate over all pairs of unseen speakers' clips: 50 hides the speaker, 0 does not."""
    rng = rng_for(seed, "voices")
    training = [split.train[index] for index in rng.permutation(len(split.train))[:_MOST_TRAINING]]
    tested = with_pairs([split.test[index] for index in rng.permutation(len(split.test))])
    speakers = np.array([utterance.speaker for utterance in tested])
    sounds = _excerpts(training)
    extractor = FeatureExtractor.fit(channel, sounds, seed)
    features = extractor.features(sounds, "train")
    labels = torch.from_numpy(
        np.unique([utterance.speaker for utterance in training], return_inverse=True)[1]
    )
    seed_torch(seed, "voices")
    trunk = Trunk(*features[0].shape[1:], spectral=False, width=_WIDTH, dilations=(1, 2))
    project, centres = nn.Linear(2 * _WIDTH, 64), nn.Embedding(int(labels.max()) + 1, 64)
    nn.init.normal_(centres.weight, std=0.1)

    def embed(batch: Sequence[Array]) -> Tensor:
        frames, inside = trunk(*Batch.of(batch, "cpu").padded())
        mean = (frames * inside).sum(dim=1) / inside.sum(dim=1)
        variance = ((frames - mean[:, None]) ** 2 * inside).sum(dim=1) / inside.sum(dim=1)
        return nn.functional.normalize(project(torch.cat([mean, (variance + 1e-4).sqrt()], dim=1)))

    def loss_of(batch: Array) -> Tensor:
        cosines = embed([features[index] for index in batch]) @ nn.functional.normalize(centres.weight).T
        return nn.functional.cross_entropy(12 * cosines, labels[batch])

    model = nn.ModuleList([trunk, project, centres])
    fit(model, loss_of, len(features), batch=_BATCH, steps=_STEPS, rate=4e-3, seed=seed)
    with torch.no_grad():
        embeddings = embed(extractor.features(_excerpts(tested), "test")).numpy()
    return equal_error_rate(embeddings @ embeddings.T, speakers)


def _excerpts(utterances: Sequence[Utterance]) -> list[Array]:
    return [utterance.samples()[: _LONGEST_S * RATE_HZ].copy() for utterance in utterances]


def equal_error_rate(scores: Array, speakers: Array) -> Estimate:
    different = speakers[:, None] != speakers
    same = ~different & ~np.eye(len(speakers), dtype=bool)
    thresholds = np.sort(scores[same])
    accepted = 1 - np.searchsorted(np.sort(scores[different]), thresholds) / different.sum()
    rejects = scores < thresholds[np.abs(accepted - np.arange(len(thresholds)) / len(thresholds)).argmin()]
    rows = by_speaker(
        speakers.tolist(),
        *(pairs.sum(axis=1) for pairs in (same & rejects, same, different & ~rejects, different)),
    )
    value, error = bootstrap(
        rows, lambda sums: (percent(sums[:, 0], sums[:, 1]) + percent(sums[:, 2], sums[:, 3])) / 2
    )
    return Estimate(float(value), float(error), len(rows), limits=(0, 100))

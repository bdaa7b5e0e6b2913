"""Sound events: which kind of sound is this?"""

from collections.abc import Sequence

import numpy as np
import scipy.fft
import torch
from torch import Tensor, nn

from speechleak.audio.releases import Array
from speechleak.corpora.corpus import Utterance
from speechleak.learning.training import seed_torch, train
from speechleak.metrics.figures import by_speaker, rate
from speechleak.metrics.intervals import Estimate
from speechleak.obfuscations.channel import Channel
from speechleak.utility.features import FeatureExtractor

_STEPS, _BATCH = 300, 128
_SHAPES = 16
_RHYTHMS = 8


def sound_events(channel: Channel, clips: Sequence[Utterance], seed: int) -> Estimate:
    """Accuracy over all folds, each classified by a model of the others."""
    sounds = [clip.samples() for clip in clips]
    features = FeatureExtractor.fit(channel, sounds, seed).features(sounds, "events")
    rows = torch.from_numpy(np.stack(list(map(_texture, features)))).float()
    classes = torch.from_numpy(np.unique([clip.text for clip in clips], return_inverse=True)[1])
    folds = np.array([clip.split for clip in clips])
    right = np.zeros(len(clips))
    for fold in np.unique(folds):
        held_out = torch.from_numpy(folds == fold)
        right[held_out] = (
            _classify(rows[~held_out], classes[~held_out], rows[held_out], seed) == classes[held_out]
        )
    return rate(
        "accuracy", by_speaker([clip.speaker for clip in clips], right, np.ones(len(clips))), pooled=True
    )


def _texture(features: Array) -> Array:
    """How the spectrum's broad shape lies, varies and pulses over a clip, and how it looks when loudest."""
    frames = features.reshape(len(features), -1)
    shapes = scipy.fft.dct(features, norm="ortho")[..., :_SHAPES].reshape(len(features), -1)
    loudness = frames.max(axis=1)
    loud = shapes[loudness >= np.percentile(loudness, 85)]
    changes = np.diff(shapes, axis=0, prepend=shapes[:1])
    thirds = np.stack(
        [part.mean(axis=(1, 2)) for part in np.array_split(features, min(3, features.shape[2]), axis=2)],
        axis=1,
    )
    pulses = np.abs(scipy.fft.rfft(thirds - thirds.mean(axis=0), max(256, len(thirds)), axis=0)) ** 2 / len(
        thirds
    )
    edges = np.geomspace(1, len(pulses) / 1.7, _RHYTHMS).round().astype(int)
    roughness = np.abs(np.diff(frames, axis=1, prepend=frames[:, :1])).mean(axis=1)
    return np.concatenate(
        [
            shapes.mean(axis=0),
            loud.mean(axis=0),
            np.log(shapes.std(axis=0) + 0.01),
            np.log(changes.std(axis=0) + 0.01),
            np.log(np.add.reduceat(pulses, edges) + 1e-4).ravel(),
            *(
                np.percentile(series, (2, 25, 50, 75, 98))
                for series in (loudness, roughness, changes[:, 0], thirds.sum(axis=1))
            ),
        ]
    )


def _classify(known: Tensor, classes: Tensor, unknown: Tensor, seed: int) -> Tensor:
    mean, spread = known.mean(dim=0), known.std(dim=0, correction=0).clamp(min=1e-3)
    seed_torch(seed, "events")
    model = nn.Sequential(
        nn.Dropout(0.3),
        nn.Linear(known.shape[1], 256),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(256, int(classes.max()) + 1),
    )

    def loss_of(batch: Array) -> Tensor:
        return nn.functional.cross_entropy(
            model((known[batch] - mean) / spread), classes[batch], label_smoothing=0.1
        )

    train(
        model,
        lambda: [torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.1, fused=True)],
        lambda _, rng: rng.integers(len(known), size=_BATCH),
        loss_of,
        steps=_STEPS,
        seed=seed,
    )
    with torch.no_grad():
        return model((unknown - mean) / spread).argmax(dim=1)

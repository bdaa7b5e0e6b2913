"""Fresh variations of a batch of features."""

import numpy as np
import torch

from speechleak.audio.releases import Array
from speechleak.learning.analyses import Analysis, OwnRateAnalysis
from speechleak.learning.batches import Batch

_TEMPO = 0.15
_NARROW_SHARE = 0.15


def augment_features(features: Batch, analysis: Analysis, rng: np.random.Generator) -> Batch:
    """Another tempo, another microphone's colouring, and a few bands and frames blanked out."""
    if analysis.reads_audio:  # A release of frames has a grid of its own, which stretching would blur.
        tempos = np.exp(rng.uniform(-_TEMPO, _TEMPO, len(features.lengths)))
        features = features.retimed(tempos, np.ceil((features.lengths - 0.5) / tempos).astype(int))
    # Audio at a low rate has too little left to hide any of it.
    low_rate = isinstance(analysis, OwnRateAnalysis)
    if analysis.spectral:
        features = _filtered(features, rng, mild=low_rate)
    else:
        noise = features.tensor(rng.standard_normal(features.values.shape, np.float32))
        features = features.holding(features.values + 0.1 * noise)
    return features if low_rate else _masked(features, 2 if analysis.reads_audio else 1, rng)


def _filtered(features: Batch, rng: np.random.Generator, *, mild: bool) -> Batch:
    levels, (rows, *_, bands) = features.values, features.values.shape
    ripples = np.cos(np.arange(4)[:, None] * np.linspace(0, np.pi, bands))
    colouring = rng.normal(0, 0.05 if mild else 0.15, (rows, 4)) @ ripples
    if not mild:
        cut_off = np.clip(np.arange(bands) - bands * rng.uniform(0.72, 0.95, (rows, 1)), 0, 3)
        colouring -= cut_off * (rng.random((rows, 1)) < _NARROW_SHARE)
    coloured = levels.addcmul(features.tensor(colouring[:, None, None]), levels.clamp(max=1))
    return features.holding(coloured.clamp_(min=0))


def _masked(features: Batch, strength: int, rng: np.random.Generator) -> Batch:
    (rows, frames, layers, bands), lengths = features.values.shape, features.lengths[:, None]
    band_widths = rng.integers(strength * bands // 20 + 1, size=(rows, 2))
    gaps = np.arange(1 + frames // 50) <= lengths // 50
    frame_widths = rng.integers(np.minimum(2 * strength, lengths // 10 + 1), size=gaps.shape) * gaps
    blank = torch.maximum(
        features.tensor(_stretches(band_widths, bands, bands, rng)[:, None, None]),
        features.tensor(_stretches(frame_widths, lengths, frames, rng)),
    )
    mean = features.zeroed.sum(dim=(1, 2, 3), keepdim=True) / features.tensor(lengths * layers * bands)
    return features.holding(features.values.lerp(mean, blank))


def _stretches(widths: Array, within: Array | int, size: int, rng: np.random.Generator) -> Array:
    """Rows × size: true in randomly placed stretches of these widths."""
    places = np.arange(size) - rng.integers(within - widths + 1)[..., None]
    return ((places >= 0) & (places < widths[..., None])).any(axis=1)

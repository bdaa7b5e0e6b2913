"""Fresh variations of a batch of pictures."""

import numpy as np
import torch

from speechleak.attackers.batches import Batch
from speechleak.attackers.front_end import FrontEnd
from speechleak.audio.releases import Array

_TEMPO = 0.15
_NARROW_SHARE = 0.15


def disguised(pictures: Batch, front_end: FrontEnd, rng: np.random.Generator) -> Batch:
    """Another tempo, another microphone's colouring, and a few bands and frames blanked out."""
    if front_end.reads_audio:  # A release of frames has a grid of its own, which stretching would blur.
        tempos = np.exp(rng.uniform(-_TEMPO, _TEMPO, len(pictures.lengths)))
        pictures = pictures.retimed(tempos, np.ceil((pictures.lengths - 0.5) / tempos).astype(int))
    # Audio at a low rate has too little left to hide any of it.
    low_rate = front_end.reads_audio and not front_end.reads_plain_audio
    if front_end.spectral:
        pictures = _coloured(pictures, rng, gently=low_rate)
    else:
        noise = pictures.tensor(rng.standard_normal(pictures.values.shape, np.float32))
        pictures = pictures.holding(pictures.values + 0.1 * noise)
    return pictures if low_rate else _blanked(pictures, 2 if front_end.reads_audio else 1, rng)


def _coloured(pictures: Batch, rng: np.random.Generator, *, gently: bool) -> Batch:
    levels, (rows, *_, bands) = pictures.values, pictures.values.shape
    ripples = np.cos(np.arange(4)[:, None] * np.linspace(0, np.pi, bands))
    colouring = rng.normal(0, 0.05 if gently else 0.15, (rows, 4)) @ ripples
    if not gently:
        cut_off = np.clip(np.arange(bands) - bands * rng.uniform(0.72, 0.95, (rows, 1)), 0, 3)
        colouring -= cut_off * (rng.random((rows, 1)) < _NARROW_SHARE)
    coloured = levels.addcmul(pictures.tensor(colouring[:, None, None]), levels.clamp(max=1))
    return pictures.holding(coloured.clamp_(min=0))


def _blanked(pictures: Batch, strength: int, rng: np.random.Generator) -> Batch:
    (rows, frames, layers, bands), lengths = pictures.values.shape, pictures.lengths[:, None]
    band_widths = rng.integers(strength * bands // 20 + 1, size=(rows, 2))
    gaps = np.arange(1 + frames // 50) <= lengths // 50
    frame_widths = rng.integers(np.minimum(2 * strength, lengths // 10 + 1), size=gaps.shape) * gaps
    blank = torch.maximum(
        pictures.tensor(_stretches(band_widths, bands, bands, rng)[:, None, None]),
        pictures.tensor(_stretches(frame_widths, lengths, frames, rng)),
    )
    mean = pictures.zeroed.sum(dim=(1, 2, 3), keepdim=True) / pictures.tensor(lengths * layers * bands)
    return pictures.holding(pictures.values.lerp(mean, blank))


def _stretches(widths: Array, within: Array | int, size: int, rng: np.random.Generator) -> Array:
    """Rows × size: true in randomly placed stretches of these widths."""
    places = np.arange(size) - rng.integers(within - widths + 1)[..., None]
    return ((places >= 0) & (places < widths[..., None])).any(axis=1)

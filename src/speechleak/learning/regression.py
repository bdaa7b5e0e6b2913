"""How well features predict others, by ridge regression on one set of recordings and a test on another."""

from collections.abc import Sequence

import numpy as np

from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for

_MOST_INPUTS = 384
_PENALTIES = (1e-4, 1e-2, 0.3, 10)


def stacked(*sides: Sequence[Array]) -> list[Array]:
    """Each side's recordings as one matrix of frames, cut to the lengths that all sides have."""
    lengths = [min(map(len, together)) for together in zip(*sides, strict=True)]
    return [
        np.concatenate([rows[:length] for rows, length in zip(side, lengths, strict=True)]) for side in sides
    ]


def narrowed(frames: Array, most: int = _MOST_INPUTS) -> Array:
    """Very wide features under a fixed random projection, which keeps what follows quick."""
    width = frames.shape[-1]
    if width <= most:
        return frames
    return frames @ (
        rng_for("projection").standard_normal((width, most), np.float32) / np.float32(width**0.5)
    )


def explained(inputs: Array, targets: Array, new_inputs: Array, new_targets: Array) -> float:
    """R²: the share of the new targets' variance that is predicted, at the best of a few penalties."""
    if not (len(inputs) and len(new_inputs)):
        return 0
    inputs, new_inputs = narrowed(inputs), narrowed(new_inputs)
    input_mean, target_mean = inputs.mean(axis=0), targets.mean(axis=0)
    centred, wanted = inputs - input_mean, new_targets - target_mean
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(float))
    products, rotated = (
        directions.T @ (centred.T @ (targets - target_mean)),
        (new_inputs - input_mean) @ directions,
    )
    errors = (
        (
            (wanted - rotated @ (products / (variances[:, None] + penalty * variances.mean() + 1e-9))) ** 2
        ).sum()
        for penalty in _PENALTIES
    )
    return 1 - float(min(errors) / ((wanted**2).sum() + 1e-9))

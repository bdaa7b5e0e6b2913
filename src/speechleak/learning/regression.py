"""How well features predict others, by ridge regression on one set of recordings and a test on another."""

from collections.abc import Sequence

import numpy as np

from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for

_MOST_INPUTS, _MOST_FITTED = 384, 1100
_PENALTIES = (1e-4, 1e-2, 0.3, 10)


def stacked(*sides: Sequence[Array]) -> list[Array]:
    """Each side's recordings as one matrix of frames, cut to the lengths that all sides have."""
    lengths = [min(map(len, together)) for together in zip(*sides, strict=True)]
    return [
        np.concatenate([rows[:length] for rows, length in zip(side, lengths, strict=True)]) for side in sides
    ]


def narrowed(frames: Array, most: int = _MOST_INPUTS) -> Array:
    """Very wide features under a fixed random projection, which keeps what follows quick."""
    return frames if frames.shape[-1] <= most else frames @ _projection(frames.shape[-1], most)


def _projection(width: int, most: int) -> Array:
    return rng_for("projection").standard_normal((width, most), np.float32) / np.float32(width**0.5)


def ridge(inputs: Array, targets: Array, penalty: float = 0.003) -> Array:
    """Inputs × targets: the weights, for inputs and targets of mean 0."""
    if inputs.shape[1] > _MOST_FITTED:
        projection = _projection(inputs.shape[1], _MOST_FITTED)
        return projection @ ridge(inputs @ projection, targets, penalty)
    products = (inputs.T @ inputs).astype(float)
    products[np.diag_indices_from(products)] += penalty * products.diagonal().mean() + 1e-9
    return np.linalg.solve(products, inputs.T @ targets)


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

"""Linear prediction for many segments at once."""

from collections.abc import Iterator

import numpy as np

from speechleak.audio.releases import Array

_VALUES_AT_ONCE = 2**16  # So many stay in the processor's cache from stage to stage.


def burg(segments: Array, order: int) -> Array:
    """Prediction-error filters `[1, a1, …]`, one a row, by Burg's method.

    It needs no window, so it sees a segment's very edge and spectra of any depth.
    """
    parts = np.array_split(segments, segments.size // _VALUES_AT_ONCE + 1)
    return np.concatenate([[*burg_stages(part, order)][-1].T for part in parts])


def burg_stages(segments: Array, order: int, *, pooled: bool = False) -> Iterator[Array]:
    """Coefficients × segments after each stage, updated in place. `pooled` fits one filter to all."""
    # Samples × segments, so that every slice below is contiguous.
    forward, backward = segments.T[1:].copy(), segments.T[:-1].copy()
    spare = np.empty_like(forward)
    filters = np.zeros((order + 1, 1 if pooled else len(segments)), segments.dtype)
    filters[0] = 1
    yield filters
    for stage in range(1, min(order, len(forward) // 2) + 1):
        if pooled:
            product, energy = (
                np.vdot(forward, backward),
                np.vdot(forward, forward) + np.vdot(backward, backward),
            )
        else:
            product = np.einsum("ij,ij->j", forward, backward)
            energy = np.einsum("ij,ij->j", forward, forward) + np.einsum("ij,ij->j", backward, backward)
        reflection = -2 * product / (energy + 1e-20)
        filters[: stage + 1] += reflection * filters[stage::-1]
        yield filters
        updated = np.multiply(backward[1:], reflection, out=spare[: len(forward) - 1])
        updated += forward[1:]
        forward *= reflection
        backward += forward
        forward, backward, spare = updated, backward[:-1], forward

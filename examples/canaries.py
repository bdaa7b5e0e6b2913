"""Methods whose right verdict is known. The first four hide nothing, and `noise` hides everything.

An audit that gets these wrong cannot be trusted on a real method.
"""

import numpy as np


def quieter(samples, rate_hz, rng):
    return samples / 100


def inverted(samples, rate_hz, rng):
    """High frequencies become low ones."""
    samples[1::2] *= -1
    return samples


def delayed(samples, rate_hz, rng):
    return np.pad(samples, (2 * rate_hz, 0))


def backwards(samples, rate_hz, rng):
    return samples[::-1]


def noise(samples, rate_hz, rng):
    return rng.normal(0, 0.05, len(samples))

"""Two obfuscations of your own: one gives audio, the other gives frames.

speechleak audit --obfuscation my_methods:ring,hz=900 --obfuscation my_methods:band_energies
"""

import numpy as np

from speechleak import Features


def ring(samples, rate_hz, rng, hz=500):
    """Ring modulation. Draw anything random from `rng`, so that an audit can be repeated."""
    phase = 2 * np.pi * (hz * np.arange(len(samples)) / rate_hz + rng.random())
    return samples * np.sin(phase)


def band_energies(samples, rate_hz, rng, bands=8):
    """The energy in a few bands, 20 times a second."""
    size = rate_hz // 20
    frames = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)
    power = np.abs(np.fft.rfft(frames)) ** 2
    edges = np.geomspace(2, power.shape[1], bands + 1).astype(int)
    return Features(np.add.reduceat(power, edges[:-1], axis=1), rate_hz=20)

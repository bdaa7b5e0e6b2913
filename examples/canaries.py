"""Methods whose right verdict is known. `noise` hides everything, and the others hide nothing.

An audit that gets these wrong cannot be trusted on a real method.
"""

import numpy as np
import scipy.signal

from speechleak import Features, Waveform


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


def ultrasonic(samples, rate_hz, rng):
    """Mirrored to where nobody hears it."""
    return Waveform(inverted(scipy.signal.resample_poly(samples, 3, 1), rate_hz, rng), 3 * rate_hz)


def after_a_beep(samples, rate_hz, rng):
    return np.concatenate([np.sin(np.arange(rate_hz // 10) ** 2 / 1000), samples / 1000])


def as_frames(samples, rate_hz, rng):
    return Features(samples[:, None], rate_hz)


def complex_spectrum(samples, rate_hz, rng):
    spectrum = scipy.signal.stft(samples, nperseg=320)[2].T
    return Features(np.hstack([spectrum.real, spectrum.imag]), rate_hz / 160)


def noise(samples, rate_hz, rng):
    return rng.normal(0, 0.05, len(samples))

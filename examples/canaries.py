"""Methods whose right verdict is known. The last three hide the words, and the others hide nothing.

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


def looped_jammer(samples, rate_hz, rng):
    loop = _fixed().uniform(-0.4, 0.4, 3 * rate_hz)
    return samples / 200 + np.resize(loop, len(samples))


def reused_key(samples, rate_hz, rng):
    return _pcm(samples) ^ np.resize(_key(_fixed(), 5003), len(samples))


def projected(samples, rate_hz, rng):
    """Compressed sensing: 128 random mixtures of every 256 samples."""
    return Features(_frames(samples, 256) @ _fixed().standard_normal((256, 128)), rate_hz / 256)


def scrambled(samples, rate_hz, rng):
    return _frames(samples, 500)[:, _fixed().permutation(500)].ravel()


def scrambled_by_content(samples, rate_hz, rng):
    """Its key follows from the speech. The envelope is left, so a part of the words leaks."""
    frames = _frames(samples, 500)
    return np.random.default_rng(int(np.abs(_pcm(samples)).sum(dtype=int))).permuted(frames, axis=1).ravel()


def shuffled(samples, rate_hz, rng):
    blocks = _frames(samples, rate_hz // 8)
    return blocks[rng.permutation(len(blocks))].ravel()


def opposite_phase(samples, rate_hz, rng):
    """The channels' mean is only the noise."""
    masker = rng.normal(0, 0.2, len(samples))
    return Waveform(np.column_stack([masker + samples / 50, masker - samples / 50]), rate_hz)


def fresh_key(samples, rate_hz, rng):
    return _pcm(samples) ^ _key(rng, len(samples))


def one_level(samples, rate_hz, rng):
    """One number a recording."""
    return Features([[round(20 * np.log10(samples.std() + 1e-6))]], rate_hz / len(samples))


def noise(samples, rate_hz, rng):
    return rng.normal(0, 0.05, len(samples))


def _fixed():
    return np.random.default_rng(7)


def _key(rng, length):
    return rng.integers(-(2**15), 2**15, length, np.int16)


def _pcm(samples):
    return (samples * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16)


def _frames(samples, size):
    return np.pad(samples, (0, -len(samples) % size)).reshape(-1, size)

"""More methods whose right treatment is known. None but those at the end hides anything."""

import zlib

import numpy as np
import scipy.signal
from canaries import _fixed, _frames, _key, _pcm

from speechleak import Features, Spectrogram, Waveform


def muffled(samples, rate_hz, rng):
    return scipy.signal.sosfilt(scipy.signal.butter(4, 200, fs=rate_hz, output="sos"), samples)


def fixed_shuffle(samples, rate_hz, rng):
    return samples[_fixed().permutation(len(samples))]


def swapped_bytes(samples, rate_hz, rng):
    return _pcm(samples).byteswap()


def slowed(samples, rate_hz, rng):
    return Waveform(samples, 1000)


def decibels_as_power(samples, rate_hz, rng):
    power = np.abs(scipy.signal.stft(samples, nperseg=512)[2].T) ** 2
    return Spectrogram(10 * np.log10(power + 1e-12), rate_hz / 256)


def compressed(samples, rate_hz, rng):
    return Features(np.frombuffer(zlib.compress(_pcm(samples).tobytes(), 1), np.uint8), 2 * rate_hz)


def jammer_from_anywhere(samples, rate_hz, rng):
    loop = _fixed().normal(0, 0.2, 5 * rate_hz)
    return samples / 3000 + np.resize(np.roll(loop, rng.integers(len(loop))), len(samples))


def short_key(samples, rate_hz, rng):
    return _pcm(samples) ^ np.resize(_key(rng, 64), len(samples))


def in_the_lowest_bit(samples, rate_hz, rng):
    return _pcm(envelope_in_noise(samples, rate_hz, rng) + rng.normal(0, 0.003, len(samples))) & ~1 | (
        samples > 0
    )


def envelope_in_noise(samples, rate_hz, rng):
    return _frames(samples, 1600).std(axis=1).repeat(1600)[: len(samples)] * rng.normal(size=len(samples))


def rounded_low_pass(samples, rate_hz, rng):
    return _pcm(scipy.signal.sosfilt(scipy.signal.butter(16, 250, fs=rate_hz, output="sos"), samples))


def own_randomness(samples, rate_hz, rng):
    return np.random.default_rng().normal(0, 0.1, len(samples))

"""More methods whose right treatment is known. Most hide nothing."""

import base64
import zlib
from itertools import accumulate

import numpy as np
import scipy.fft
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


def running_sum(samples, rate_hz, rng):
    return (np.cumsum(_pcm(samples).astype(np.int64) * 40503) + rng.integers(2**16)).astype(np.int16)


def both_shares(samples, rate_hz, rng):
    key = _key(rng, len(samples))
    return Waveform(np.column_stack([key, _pcm(samples) ^ key]) / 2**15, rate_hz)


def key_in_front(samples, rate_hz, rng):
    seed = _key(rng, 4)
    return np.concatenate(
        [seed, _pcm(samples) ^ _key(np.random.default_rng(seed.view(np.uint16)), len(samples))]
    )


def few_keys(samples, rate_hz, rng):
    return _pcm(samples) ^ _key(np.random.default_rng(rng.integers(1000)), len(samples))


def chaotic_mask(samples, rate_hz, rng):
    states = accumulate(samples[1:], lambda state, _: 3.99 * state * (1 - state), initial=rng.random())
    return np.fromiter(states, float) - 0.5 + samples / 3000


def as_text(samples, rate_hz, rng):
    return Features(np.frombuffer(base64.b64encode(_pcm(samples[::4]).tobytes()), np.uint8), rate_hz * 2 / 3)


def zero_crossings(samples, rate_hz, rng):
    return Features(
        np.diff(np.flatnonzero(np.diff(np.diff(samples) > 0)), prepend=0, append=len(samples)), 4000
    )


def cosine_transform(samples, rate_hz, rng):
    return scipy.fft.dct(samples, norm="ortho") / 20


def envelope_in_noise(samples, rate_hz, rng):
    return _frames(samples, 1600).std(axis=1).repeat(1600)[: len(samples)] * rng.normal(size=len(samples))


def rounded_level(samples, rate_hz, rng):
    return Features([[np.round(20 * np.log10(samples.std() + 1e-9))]], rate_hz / len(samples))


def rounded_low_pass(samples, rate_hz, rng):
    return _pcm(scipy.signal.sosfilt(scipy.signal.butter(16, 250, fs=rate_hz, output="sos"), samples))


def own_randomness(samples, rate_hz, rng):
    return np.random.default_rng().normal(0, 0.1, len(samples))


def above_16_khz(samples, rate_hz, rng):
    """With nothing at all left below, where a resampler would leave faint images."""
    spectrum = np.fft.rfft(samples)
    return Waveform(np.fft.irfft(np.pad(spectrum, (2 * len(spectrum), 0))), 3 * rate_hz)


def switch(samples, rate_hz, rng, level):
    """Hides everything from level 6 on, and says so."""
    print("level", level)
    return rng.normal(0, 0.1, len(samples)) if level >= 6 else samples / 2


def noisy(samples, rate_hz, rng):
    return (samples + rng.normal(0, 0.1, len(samples))) / 2

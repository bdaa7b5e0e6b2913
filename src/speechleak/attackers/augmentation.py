"""Fresh variations of the attacker's own speech, before and after the device."""

from functools import cache

import numpy as np
import scipy.fft
import soxr

from speechleak.attackers.front_end import FrontEnd
from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array
from speechleak.base.seeds import rng_for
from speechleak.corpora.conditions import scaled_noise
from speechleak.corpora.trials import Speech

_SPEED, _TEMPO = 0.1, 0.15
_RETIMED_SHARE, _NOISY_SHARE, _NARROW_SHARE = 0.5, 0.15, 0.15
_NOISE_SAMPLES = 2**17
_GRAIN = 320


def some_speed(rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(-_SPEED, _SPEED)))


def revoiced(samples: Array, speed: float, rng: np.random.Generator) -> Array:
    """Faster is also higher, in pitch and formants: another voice."""
    if rng.random() < _RETIMED_SHARE:
        samples = _retimed(samples, rng)
    return soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "QQ")


def in_another_voice(speech: Speech, rng: np.random.Generator) -> Speech:
    """Yet another speed, and a random tilt and ripple in the spectrum."""
    speed = some_speed(rng) ** 0.6
    taps = np.append(1, rng.normal(0, [0.3, 0.15, 0.1, 0.07, 0.05])).astype(np.float32)
    samples = np.convolve(soxr.resample(speech.samples, RATE_HZ * speed, RATE_HZ, "QQ"), taps, "same")
    boundaries = speech.boundaries and tuple((start / speed, end / speed) for start, end in speech.boundaries)
    return Speech(samples / max(1, np.abs(samples).max()), boundaries)


def sometimes_noisy(samples: Array, rng: np.random.Generator) -> Array:
    return with_noise(samples, rng.uniform(15, 45), rng) if rng.random() < _NOISY_SHARE else samples


def _retimed(samples: Array, rng: np.random.Generator) -> Array:
    """One sound of the word made longer or shorter, by a jump to where the waveform fits best."""
    if len(samples) < 12 * _GRAIN:
        return samples
    leave = rng.integers(_GRAIN, len(samples) - 2 * _GRAIN)
    aim = int(
        np.clip(leave + rng.choice((-1, 1)) * rng.integers(_GRAIN, 4 * _GRAIN), 0, len(samples) - 2 * _GRAIN)
    )
    old = samples[leave : leave + _GRAIN]
    land = aim + int(np.correlate(samples[aim : aim + _GRAIN + 200], old).argmax())
    fade = np.linspace(0, 1, _GRAIN, dtype=np.float32)
    return np.concatenate(
        [samples[:leave], old + fade * (samples[land : land + _GRAIN] - old), samples[land + _GRAIN :]]
    )


def with_noise(samples: Array, snr_db: float, rng: np.random.Generator) -> Array:
    """White, pink or brown noise, `snr_db` below the samples' power."""
    power = float(samples @ samples) / len(samples) / 10 ** (snr_db / 10)
    return samples + scaled_noise(coloured_noise(int(rng.integers(3))), len(samples), power, rng)


@cache
def coloured_noise(slope: int) -> Array:
    """Its power falls by 3 dB an octave for each unit of slope."""
    spectrum = scipy.fft.rfft(rng_for("noise", slope).standard_normal(_NOISE_SAMPLES))
    hz = scipy.fft.rfftfreq(_NOISE_SAMPLES, 1 / RATE_HZ).clip(50)
    noise = scipy.fft.irfft(spectrum / hz ** (slope / 2))
    return (noise / noise.std()).astype(np.float32)


def disguised_picture(picture: Array, front_end: FrontEnd, rng: np.random.Generator) -> Array:
    """Another tempo, another microphone's colouring, and a few bands and frames blanked out."""
    # A release of frames has a grid of its own, which stretching would blur.
    tempo = np.exp(rng.uniform(-_TEMPO, _TEMPO)) if front_end.reads_audio else 1
    flat = spectra.interpolate(picture.reshape(len(picture), -1), np.arange(0, len(picture) - 0.5, tempo))
    picture = flat.reshape(-1, *picture.shape[1:])
    frames, _, bands = picture.shape
    # Audio at a low rate has too little left to hide any of it.
    low_rate = front_end.reads_audio and not front_end.reads_plain_audio
    if front_end.spectral:
        colouring = rng.normal(0, 0.05 if low_rate else 0.15, 4) @ np.cos(
            np.arange(4)[:, None] * np.linspace(0, np.pi, bands)
        )
        if not low_rate and rng.random() < _NARROW_SHARE:
            colouring -= np.clip(np.arange(bands) - bands * rng.uniform(0.72, 0.95), 0, 3)
        picture = np.maximum(picture + colouring.astype(np.float32) * np.minimum(picture, 1), 0)
    else:
        picture += rng.standard_normal(picture.shape, np.float32) * np.float32(0.1)
    if not low_rate:
        mean, strength = picture.mean(), 2 if front_end.reads_audio else 1
        for width in rng.integers(strength * bands // 20 + 1, size=2):
            picture[:, :, rng.integers(bands - width + 1) :][:, :, :width] = mean
        for width in rng.integers(min(strength * 2, frames // 10 + 1), size=1 + frames // 50):
            picture[rng.integers(frames - width + 1) :][:width] = mean
    return picture

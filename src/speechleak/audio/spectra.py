"""Short-time spectra and mel bands."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided

from speechleak.audio.releases import RATE_HZ, Array, Spectrogram

# The paper's analysis at 16 kHz: 25 ms windows, 12.5 ms apart.
WINDOW = 400
HOP = 200
FFT = 512
BINS = FFT // 2 + 1
FRAME_RATE_HZ = RATE_HZ / HOP
HAMMING, HANN = 0.54, 0.5

FRAMES_AT_ONCE = 200

Numbers = Any
"""A NumPy array or a PyTorch tensor."""


@cache
def window(size: int, shape: float) -> Array:
    """A periodic raised cosine: `HAMMING` or `HANN`."""
    return (shape - (1 - shape) * np.cos(2 * np.pi * np.arange(size) / size)).astype(np.float32)


def pad(values: Array, before: int, after: int) -> Array:
    """Zeros around the first axis. `np.pad` takes longer than a short clip's whole spectrum."""
    padded = np.zeros((before + len(values) + after, *values.shape[1:]), values.dtype)
    padded[before : before + len(values)] = values
    return padded


def sliding(samples: Array, size: int, hop: int) -> Array:
    """A view of every whole frame: frames × (channels ×) size."""
    step, *across = samples.strides
    shape = (max(0, (len(samples) - size) // hop + 1), *samples.shape[1:], size)
    if samples.flags.c_contiguous:  # Several times quicker, which shows on short clips.
        return np.ndarray(shape, samples.dtype, samples, 0, (hop * step, *across, step))
    return as_strided(samples, shape, (hop * step, *across, step))


def centred(samples: Array, size: int, hop: int) -> Array:
    """Frames centred on samples 0, hop, 2·hop, …, with zeros beyond the ends."""
    return sliding(pad(samples, size // 2, size - size // 2), size, hop)


def squared_parts(frames: Array, fft: int = FFT, shape: float = HAMMING) -> Array:
    """The frames' spectra as squared real and imaginary parts, in turn. Each pair sums to a bin's power."""
    size = frames.shape[-1]
    windowed = np.zeros((*frames.shape[:-1], fft), np.float32)
    windowed[..., :size] = frames
    windowed *= _padded_window(size, shape, fft)
    parts = scipy.fft.rfft(windowed).view(np.float32)
    parts *= parts
    return parts


@cache
def _padded_window(size: int, shape: float, fft: int) -> Array:
    return pad(window(size, shape), 0, fft - size)


def paired(parts: Array, out: Array | None = None) -> Array:
    return np.add(parts[..., ::2], parts[..., 1::2], out)


def frame_power(frames: Array, fft: int = FFT, shape: float = HAMMING) -> Array:
    power = np.empty((*frames.shape[:-1], fft // 2 + 1), np.float32)
    # Pieces that stay in the processor's cache are several times faster than one long transform.
    for start in range(0, len(frames), FRAMES_AT_ONCE):
        piece = slice(start, start + FRAMES_AT_ONCE)
        paired(squared_parts(frames[piece], fft, shape), out=power[piece])
    return power


def power_spectrogram(
    samples: Array, size: int = WINDOW, hop: int = HOP, fft: int = FFT, shape: float = HAMMING
) -> Array:
    """Frames × bins; by default the paper's spectrogram of 16 kHz audio."""
    return frame_power(centred(samples, size, hop), fft, shape)


@cache
def mel_filters(bands: int, bins: int = BINS, top_hz: float = RATE_HZ / 2) -> Array:
    """Bins × bands: Slaney's triangles of unit area, as librosa and Whisper use them."""
    growth = np.log(6.4) / 27  # The scale is linear up to 1 kHz, which is 15 mel.
    top_mel = 15 + np.log(top_hz / 1000) / growth if top_hz > 1000 else top_hz * 15 / 1000
    mels = np.linspace(0, top_mel, bands + 2)
    edges = np.where(mels > 15, 1000 * np.exp(growth * (mels - 15)), mels * 1000 / 15)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hz = np.linspace(0, top_hz, bins)[:, None]
    triangles = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(0)
    return (triangles * 2 / (high - low)).astype(np.float32)


def band_shares(edges: Array, bins: int) -> Array:
    """Bins × bands: how much of each bin lies between each two edges, which count bins."""
    centres = np.arange(bins)[:, None]
    shares = np.minimum(centres + 0.5, edges[1:]) - np.maximum(centres - 0.5, edges[:-1])
    return shares.clip(0).astype(np.float32)


def bin_power(spectrogram: Spectrogram) -> Array:
    """The release as 257 FFT bins; mel bands are spread over the bins that they cover."""
    bands = spectrogram.power.shape[-1]
    if bands == BINS:
        return spectrogram.power
    filters = mel_filters(bands)
    density = spectrogram.power / filters.sum(axis=0).clip(1e-12)
    return density @ (filters / filters.sum(axis=1, keepdims=True).clip(1e-12)).T


def fresh_power(spectrogram: Spectrogram) -> Array:
    """Smoothing's recursion undone: each frame's own energy, without the echo of earlier frames."""
    power = bin_power(spectrogram)
    if not spectrogram.memory:
        return power
    return (power - spectrogram.memory * pad(power[:-1], 1, 0)).clip(0) / (1 - spectrogram.memory)


def decibels(power: Array, range_db: float = 80) -> Array:
    """Level below the loudest value, down to `-range_db`. The recording's gain drops out."""
    return above_floor(power / max(float(power.max()), 1e-30), range_db, np.log10) - range_db


def above_floor(relative: Numbers, range_db: float, log10: Callable[[Numbers], Numbers]) -> Numbers:
    """Decibels above a floor that lies `range_db` below 1, for an array or a tensor and its logarithm."""
    return 10 * log10((relative * 10 ** (range_db / 10)).clip(1))


def neighbours(positions: Array, last: Array | int) -> tuple[Array, Array]:
    """For linear interpolation: the frames before and after each position, and the later one's share."""
    positions = positions.clip(0, last)
    before = positions.astype(int)
    return np.stack([before, np.minimum(before + 1, last)]), (positions - before).astype(np.float32)

"""Audio in the range that methods are audited in: within ±1, and well above 16-bit rounding."""

import math
from typing import Any

import numpy as np

from speechleak.audio.releases import MOST_CHANNELS, Array
from speechleak.base.errors import SpeechleakError

QUIETEST_PEAK = 2**-10
SLIGHT_OVERSHOOT = 1.5
"""A lossy codec or a filter can take loud audio this far beyond full scale."""
_FULL_SCALE = 2**15


def peak(samples: Array) -> float:
    return max(float(samples.max(initial=0)), -float(samples.min(initial=0)))


def gain_into_range(highest: float) -> float:
    """1 for a peak in that range. Else a power of two, which is undone without any rounding."""
    if not highest or QUIETEST_PEAK <= highest <= 1:
        return 1
    return 2.0 ** min(100, -math.ceil(math.log2(highest)) - 1)


def unclipped(samples: Array) -> Array:
    """Scaled down to full scale, if it goes beyond."""
    return samples / max(1, np.abs(samples).max())


def in_16_bits(samples: Array) -> Array:
    return np.rint(samples * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1) / _FULL_SCALE


def as_array(numbers: Any) -> Array:
    """A PyTorch tensor may need a gradient, or lie on a GPU."""
    return np.asarray(numbers.detach().cpu() if hasattr(numbers, "detach") else numbers)


def as_float(samples: Array) -> Array:
    """16-bit and 32-bit integers are PCM, and are scaled to ±1."""
    if samples.dtype.kind == "i" and samples.itemsize in (2, 4):
        return samples.astype(np.float32) * np.float32(2.0 ** (1 - 8 * samples.itemsize))
    return np.ascontiguousarray(samples, np.float32)


def as_samples(given: Any, rate_hz: float) -> Array:
    """Audio from a user's program, checked. Integers without a PCM width, as in a list, are 16-bit."""
    try:
        audio = as_array(given)
    except ValueError, TypeError:
        audio = np.zeros(0)
    if (
        audio.dtype.kind not in "if"
        or audio.ndim not in (1, 2)
        or not audio.size
        or not np.isfinite(audio).all()
    ):
        raise SpeechleakError(
            "The audio must be a non-empty array of finite numbers: samples, or samples × channels."
        )
    if audio[0].size > MOST_CHANNELS:
        raise SpeechleakError(
            f"An array of shape {audio.shape} has too many channels. Give samples × channels."
        )
    if not (isinstance(rate_hz, int | float | np.number) and rate_hz > 0 and float(rate_hz).is_integer()):
        raise SpeechleakError(f"The rate must be a positive whole number of hertz, not {rate_hz}.")
    if audio.dtype.kind == "i" and audio.itemsize not in (2, 4):
        if not np.array_equal(audio, narrowed := audio.astype(np.int16)):
            raise SpeechleakError(
                "These integers do not fit 16 bits, so their full scale is unknown. Give floats within ±1."
            )
        audio = narrowed
    return as_float(audio)


def at_listening_level(samples: Array) -> Array:
    return samples * np.float32(0.7 / max(peak(samples), 1e-30))

"""Frames of an unknown kind, in forms that a small network can learn from."""

from collections.abc import Callable

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import Array
from speechleak.base.seeds import rng_for

View = Callable[[Array], Array]
"""From groups × frames × values, where each group becomes one frame of the features, to groups × values."""

_RANGE_DB, _ENERGY_RANGE_DB = 70, 120
_WAVEFORM_BANDS = 24
_MOST_CODEBOOKS = 64
_CODE_FREQUENCIES = rng_for("codes").uniform(0, np.pi, 64)


def views_for(frames: Array) -> tuple[View, ...]:
    """Those that suit a sample of the frames."""
    are_codes = frames.shape[1] <= _MOST_CODEBOOKS and not (frames % 1).any()
    # Energies are never negative, and most lie far below their mean.
    are_energies = frames.min() >= 0 and np.median(frames) < 0.5 * frames.mean()
    views = (_as_energies,) if are_energies else (_as_they_are, _as_amplitudes, _as_a_waveform)
    return (*views, _as_codes) if are_codes else views


def _as_they_are(groups: Array) -> Array:
    return groups.mean(axis=1)


def _as_energies(groups: Array) -> Array:
    return spectra.decibels(groups.mean(axis=1), _ENERGY_RANGE_DB)


def _as_amplitudes(groups: Array) -> Array:
    """The values of a complex spectrum have random signs, and say nothing until they are squared."""
    return spectra.decibels(np.square(_unit_peak(groups)).mean(axis=1), _RANGE_DB)


def _as_a_waveform(groups: Array) -> Array:
    fft = scipy.fft.next_fast_len(max(groups[0].size, spectra.FFT // 2), real=True)
    power = spectra.frame_power(_unit_peak(groups).reshape(len(groups), -1), fft)
    return spectra.decibels(power @ spectra.mel_filters(_WAVEFORM_BANDS, power.shape[1]), _RANGE_DB)


def _as_codes(groups: Array) -> Array:
    """A codec's neighbouring numbers have nothing in common, so each gets a random vector of its own."""
    return np.cos(groups[..., None] * _CODE_FREQUENCIES).mean(axis=1).reshape(len(groups), -1)


def _unit_peak(values: Array) -> Array:
    return values / max(float(np.abs(values).max()), 1e-30)

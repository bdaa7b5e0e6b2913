"""Ways to turn releases into features: frames × layers × bands, 50 frames a second."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import torch

from speechleak.audio import spectra
from speechleak.audio.releases import LOW_RATE_HZ, RATE_HZ, Array, Features, Spectrogram, Waveform, mixed_down
from speechleak.audio.resampling import at_rate
from speechleak.base.seeds import rng_for
from speechleak.learning.batches import Batch

FRAME_RATE_HZ = 50
MEL_BANDS = 48
RANGE_DB, WIDE_RANGE_DB = 70, 130
TOP = 3.5
# Short windows show onsets and bursts; long ones resolve the one or two harmonics that are left.
_OWN_RATE_WINDOWS_S = (0.02, 0.05, 0.12)
_HARMONICS_HZ = 400  # Up to here, low rates get narrow and even bands.
_CODE_FREQUENCIES = rng_for("codes").uniform(0, np.pi, 64)


class Analysis:
    spectral: ClassVar[bool] = True
    """Neighbouring bands are neighbouring frequencies, and values are levels."""
    reads_audio: ClassVar[bool] = False

    def __call__(self, releases: Sequence[Any], device: str) -> Batch:
        raise NotImplementedError


@dataclass(frozen=True)
class _Spectral(Analysis):
    bands: int = MEL_BANDS
    range_db: float = RANGE_DB

    def _levels(self, powers: Batch) -> Batch:
        """From 0 at the floor, which padding matches, up to 3.5 at the loudest point."""
        levels = powers.levels(self.range_db).values.clamp(max=self.range_db)
        return powers.holding(levels / (self.range_db / TOP))


class MelAnalysis(_Spectral):
    """Log-mel bands of audio at 16 kHz."""

    reads_audio = True

    def __call__(self, releases: Sequence[Waveform], device: str) -> Batch:
        samples = Batch.of([at_rate(mixed_down(each)) for each in releases], device)
        mel = samples.power(spectra.FFT, RATE_HZ // FRAME_RATE_HZ, spectra.FFT).mel(self.bands)
        return self._levels(mel.holding(mel.values[:, :, None]))


class OwnRateAnalysis(_Spectral):
    """Bands up to half the audio's own rate, under three windows."""

    reads_audio = True

    def __call__(self, releases: Sequence[Waveform], device: str) -> Batch:
        rate_hz = releases[0].rate_hz
        samples = Batch.of([at_rate(mixed_down(each), rate_hz) for each in releases], device)
        sizes = [max(4, round(seconds * rate_hz)) for seconds in _OWN_RATE_WINDOWS_S]
        fft = 1 << (sizes[-1] - 1).bit_length()
        powers = [samples.power(size, rate_hz / FRAME_RATE_HZ, fft) for size in sizes]
        bins = torch.stack([power.values for power in powers], dim=2)
        return self._levels(powers[0].holding(bins @ _own_rate_bands(rate_hz, fft, self.bands).to(device)))


@lru_cache(maxsize=256)
def _own_rate_bands(rate_hz: int, fft: int, bands: int) -> torch.Tensor:
    """Bins × bands. At all low rates a band has the same frequencies, so that one model serves them all."""
    places = np.linspace(0, 1, bands + 1)
    edges_hz = places * rate_hz / 2
    if rate_hz <= LOW_RATE_HZ:
        growing = _HARMONICS_HZ * (LOW_RATE_HZ / 2 / _HARMONICS_HZ) ** (3 * places - 2)
        edges_hz = np.where(places <= 2 / 3, 1.5 * places * _HARMONICS_HZ, growing)
    return torch.from_numpy(spectra.band_shares(edges_hz * fft / rate_hz, fft // 2 + 1))


class SpectrogramAnalysis(_Spectral):
    """Log-mel bands of a spectrogram. A smoothed one is given both unsmoothed and as it is."""

    def __call__(self, releases: Sequence[Spectrogram], device: str) -> Batch:
        powers = []
        for each in releases:
            layers = [spectra.fresh_power(each), *[spectra.bin_power(each)] * bool(each.memory)]
            powers.append(_grouped(np.stack(layers, 1), each.rate_hz).mean(axis=1))
        return _at_frame_rate(self._levels(Batch.of(powers, device).mel(self.bands)), releases)


@dataclass(frozen=True, eq=False)
class FrameAnalysis(Analysis):
    """Frames of an unknown kind, standardised."""

    transform: Callable[[Array], Array]
    """From groups × frames × values, where each group becomes one frame of features, to groups × values."""
    mean: Array | float = 0
    spread: Array | float = 1

    spectral = False

    def fitted(self, releases: Sequence[Features]) -> Self:
        seen = np.concatenate([self._transformed(each) for each in releases], dtype=float)
        spread = seen.std(axis=0)
        return replace(self, mean=seen.mean(axis=0), spread=np.where(spread > 0, spread, 1))

    def __call__(self, releases: Sequence[Features], device: str) -> Batch:
        rows = [
            ((self._transformed(each) - self.mean) / self.spread).clip(-8, 8)[:, None] for each in releases
        ]
        return _at_frame_rate(Batch.of(rows, device), releases)

    def _transformed(self, release: Features) -> Array:
        return self.transform(_grouped(release.frames, release.rate_hz))


def as_numbers(groups: Array) -> Array:
    """The values as they are, beside their levels."""
    return np.hstack([groups.mean(axis=1), as_levels(groups)])


def as_levels(groups: Array) -> Array:
    """For energies, and for amplitudes, whose signs say nothing."""
    return spectra.decibels(np.abs(groups).mean(axis=1), WIDE_RANGE_DB)


def as_codes(groups: Array) -> Array:
    """A codec's neighbouring numbers have nothing in common, so each also gets a random vector."""
    vectors = np.cos(groups[..., None] * _CODE_FREQUENCIES).mean(axis=1)
    return np.hstack([as_numbers(groups), vectors.reshape(len(groups), -1)])


def _merging(rate_hz: float) -> int:
    """How many frames become one, so that none is skipped."""
    return max(1, int(rate_hz / FRAME_RATE_HZ))


def _grouped(frames: Array, rate_hz: float) -> Array:
    count = _merging(rate_hz)
    return spectra.pad(frames, 0, -len(frames) % count).reshape(-1, count, *frames.shape[1:])


def _at_frame_rate(groups: Batch, releases: Sequence[Features]) -> Batch:
    steps = np.array([each.rate_hz / _merging(each.rate_hz) / FRAME_RATE_HZ for each in releases])
    return groups.retimed(steps, np.rint(groups.lengths / steps).astype(int).clip(1), (steps - 1) / 2)

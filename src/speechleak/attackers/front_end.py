"""Any release as a picture that a network can read: frames × layers × bands, 50 frames a second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
import torch

from speechleak.attackers.batches import Batch
from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Features, Release, Spectrogram, Waveform
from speechleak.audio.resynthesis import at_rate
from speechleak.base.errors import SpeechleakError

FRAME_RATE_HZ = 50
MEL_BANDS = 48
_RANGE_DB, _ENERGY_RANGE_DB = 70, 120
_LOW_RATE_HZ = 3000
# Short windows show onsets and bursts; long ones resolve the one or two harmonics that are left.
_LOW_RATE_WINDOWS_S = (0.02, 0.05, 0.12)
_LOW_RATE_BANDS = 32
_WIDEBAND = ("audio", "wideband")
_LONG_WINDOW = 1024
_HIDDEN_DB = 35


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Fitted to a few releases of the attacker's own speech, so it suits unknown methods too."""

    kind: tuple[object, ...]
    equaliser: Array | None = None
    scaling: tuple[Array, Array] | None = None
    logarithmic: bool = False
    bands: int = MEL_BANDS

    @classmethod
    def fit(cls, clean: Sequence[Array], releases: Sequence[Release], bands: int = MEL_BANDS) -> "FrontEnd":
        first = releases[0]
        for release in releases:
            _check_kind(release, _kind(first))
        if isinstance(first, Spectrogram) or (isinstance(first, Waveform) and first.rate_hz <= _LOW_RATE_HZ):
            return cls(_kind(first), bands=bands)
        if isinstance(first, Waveform):
            heard = [at_rate(release) for release in releases if isinstance(release, Waveform)]
            return cls(_kind(first), equaliser=_equaliser(clean, heard), bands=bands)
        every = [_merged(r.frames, r.rate_hz) for r in releases if isinstance(r, Features)]
        frames = np.concatenate(every)
        # Energies are never negative, and most lie far below their mean.
        logarithmic = bool(frames.min() >= 0 and np.median(frames) < 0.5 * frames.mean())
        if logarithmic:
            frames = torch.cat(Batch.of(every, "cpu").levels(_ENERGY_RANGE_DB).rows()).numpy()
        spread = frames.std(axis=0)
        return cls(_kind(first), None, (frames.mean(axis=0), np.where(spread > 0, spread, 1)), logarithmic)

    @property
    def spectral(self) -> bool:
        """Neighbouring bands are neighbouring frequencies, and values are levels."""
        return self.scaling is None

    @property
    def reads_plain_audio(self) -> bool:
        return self.kind == _WIDEBAND

    @property
    def reads_audio(self) -> bool:
        return self.kind[0] == _WIDEBAND[0]

    def __call__(self, release: Release) -> Array:
        return self.pictures([release], "cpu").rows()[0].numpy()

    def pictures(self, releases: Sequence[Release], device: str) -> Batch:
        for release in releases:
            _check_kind(release, self.kind)
        if audio := [release for release in releases if isinstance(release, Waveform)]:
            return _levels(
                self._mel(audio, device) if self.reads_plain_audio else self._low_rate(audio, device)
            )
        features = [release for release in releases if isinstance(release, Features)]
        frames = Batch.of([_merged(_layers(each), each.rate_hz) for each in features], device)
        pictures = _levels(frames.mel(self.bands)) if self.spectral else self._standardised(frames)
        steps = np.array([each.rate_hz / _merging(each.rate_hz) / FRAME_RATE_HZ for each in features])
        return pictures.retimed(steps, np.rint(frames.lengths / steps).astype(int).clip(1), (steps - 1) / 2)

    def _mel(self, releases: Sequence[Waveform], device: str) -> Batch:
        samples = Batch.of([self._equalised(at_rate(release)) for release in releases], device)
        mel = samples.power(spectra.FFT, RATE_HZ // FRAME_RATE_HZ, spectra.FFT).mel(self.bands)
        return mel.holding(mel.values[:, :, None])

    def _equalised(self, samples: Array) -> Array:
        if self.equaliser is None:
            return samples
        # In double precision, which not every device has: the gains reach 140 dB.
        size = scipy.fft.next_fast_len(len(samples) + _LONG_WINDOW, real=True)
        gains = np.interp(
            np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(self.equaliser)), self.equaliser
        )
        return scipy.fft.irfft(scipy.fft.rfft(samples.astype(float), size) * gains, size)[: len(samples)]

    def _low_rate(self, releases: Sequence[Waveform], device: str) -> Batch:
        samples, rate_hz = Batch.of([release.samples for release in releases], device), releases[0].rate_hz
        sizes = [max(4, round(seconds * rate_hz)) for seconds in _LOW_RATE_WINDOWS_S]
        bands = _LOW_RATE_BANDS * self.bands // MEL_BANDS
        # A transform of 2 × bands points would cut long windows short, so finer bins are summed instead.
        finer = -(-sizes[-1] // (2 * bands))
        powers = [samples.power(size, rate_hz / FRAME_RATE_HZ, 2 * bands * finer) for size in sizes]
        bins = torch.stack([power.values[..., :-1] for power in powers], dim=2)
        return powers[0].holding(
            sum((bins[..., part::finer] for part in range(1, finer)), bins[..., ::finer])
        )

    def _standardised(self, frames: Batch) -> Batch:
        assert self.scaling
        mean, spread = (frames.tensor(part[None, None, None]) for part in self.scaling)
        values = frames.levels(_ENERGY_RANGE_DB).values if self.logarithmic else frames.values
        return frames.holding(((values - mean) / spread).clamp(-8, 8))


def _kind(release: Release) -> tuple[object, ...]:
    if isinstance(release, Waveform):
        return ("audio", release.rate_hz) if release.rate_hz <= _LOW_RATE_HZ else _WIDEBAND
    return (type(release).__name__, release.frames.shape[1])


def _check_kind(release: Release, kind: tuple[object, ...]) -> None:
    if _kind(release) != kind:
        raise SpeechleakError(f"The releases are not all of one kind: {kind} and {_kind(release)}.")


def _layers(release: Features) -> Array:
    """Frames × layers × values. A smoothed spectrogram is shown both unsmoothed and as it is."""
    if not isinstance(release, Spectrogram):
        return release.frames[:, None]
    return np.stack([spectra.fresh_power(release), *[spectra.bin_power(release)] * bool(release.memory)], 1)


def _merging(rate_hz: float) -> int:
    """How many frames are averaged into one, so that none is skipped."""
    return max(1, int(rate_hz / FRAME_RATE_HZ))


def _merged(frames: Array, rate_hz: float) -> Array:
    if (count := _merging(rate_hz)) == 1:
        return frames
    return spectra.pad(frames, 0, -len(frames) % count).reshape(-1, count, *frames.shape[1:]).mean(axis=1)


def _levels(powers: Batch) -> Batch:
    """From 0 at the floor, which padding matches, up to 3.5 at the release's loudest point."""
    return powers.holding(powers.levels(_RANGE_DB).values / 20)


def _equaliser(clean: Sequence[Array], heard: Sequence[Array]) -> Array | None:
    """Gains that undo a fixed filter. What it merely made quiet would otherwise sink below the floor."""
    before_db, after_db = (
        spectra.decibels(_mean_spectrum(clean), 70),
        spectra.decibels(_mean_spectrum(heard), 140),
    )
    loss_db = before_db - after_db
    loss_db = (loss_db - np.median(loss_db[after_db > after_db.max() - 10])).clip(0)
    # Bands that the clean speech lacks say nothing about the filter.
    loss_db[before_db < -65] = 0
    return 10 ** (loss_db / 20) if np.percentile(loss_db, 80) > _HIDDEN_DB else None


def _mean_spectrum(recordings: Sequence[Array]) -> Array:
    powers = Batch.of(recordings, "cpu").power(_LONG_WINDOW, _LONG_WINDOW // 2, _LONG_WINDOW)
    return powers.zeroed.sum(dim=(0, 1)).numpy()

"""Any release as a picture that a network can read: frames × layers × bands, 50 frames a second."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Features, Release, Spectrogram, Waveform
from speechleak.audio.resynthesis import at_rate
from speechleak.base.errors import SpeechleakError

FRAME_RATE_HZ = 50
MEL_BANDS = 48
_RANGE_DB = 70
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
        frames = np.concatenate([release.frames for release in releases if isinstance(release, Features)])
        # Energies are never negative, and most lie far below their mean.
        logarithmic = bool(frames.min() >= 0 and np.median(frames) < 0.5 * frames.mean())
        if logarithmic:
            frames = np.concatenate(
                [spectra.decibels(r.frames, 120) for r in releases if isinstance(r, Features)]
            )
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
        _check_kind(release, self.kind)
        if isinstance(release, Waveform):
            return _levels(
                self._low_rate(release) if release.rate_hz <= _LOW_RATE_HZ else [self._mel(release)]
            )
        if isinstance(release, Spectrogram):
            powers = [spectra.fresh_power(release), *([spectra.bin_power(release)] if release.memory else [])]
            picture = _levels([power @ spectra.mel_filters(self.bands) for power in powers])
        else:
            assert self.scaling
            frames = spectra.decibels(release.frames, 120) if self.logarithmic else release.frames
            picture = ((frames - self.scaling[0]) / self.scaling[1]).clip(-8, 8)[:, None]
        return _at_frame_rate(picture, release.rate_hz)

    def _mel(self, release: Waveform) -> Array:
        samples = at_rate(release)
        if self.equaliser is not None:
            size = scipy.fft.next_fast_len(len(samples) + _LONG_WINDOW, real=True)
            gains = np.interp(
                np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(self.equaliser)), self.equaliser
            )
            samples = scipy.fft.irfft(scipy.fft.rfft(samples.astype(float), size) * gains, size)[
                : len(samples)
            ]
        power = spectra.power_spectrogram(
            _unit_peak(samples), spectra.FFT, RATE_HZ // FRAME_RATE_HZ, shape=spectra.HANN
        )
        return power @ spectra.mel_filters(self.bands)

    def _low_rate(self, release: Waveform) -> list[Array]:
        sizes = [max(4, round(seconds * release.rate_hz)) for seconds in _LOW_RATE_WINDOWS_S]
        bands = _LOW_RATE_BANDS * self.bands // MEL_BANDS
        frames = spectra.centred(_unit_peak(release.samples), sizes[-1], 1)
        frames = frames[np.arange(0, len(frames), release.rate_hz / FRAME_RATE_HZ).astype(int)]
        # A transform of 2 × bands points would cut long windows short, so finer bins are summed instead.
        finer = -(-sizes[-1] // (2 * bands))
        powers = (
            spectra.frame_power(
                frames[:, (sizes[-1] - size) // 2 :][:, :size], 2 * bands * finer, spectra.HANN
            )
            for size in sizes
        )
        return [power[:, :-1].reshape(len(frames), bands, finer).sum(axis=2) for power in powers]


def _kind(release: Release) -> tuple[object, ...]:
    if isinstance(release, Waveform):
        return ("audio", release.rate_hz) if release.rate_hz <= _LOW_RATE_HZ else _WIDEBAND
    return (type(release).__name__, release.frames.shape[1])


def _check_kind(release: Release, kind: tuple[object, ...]) -> None:
    if _kind(release) != kind:
        raise SpeechleakError(f"The releases are not all of one kind: {kind} and {_kind(release)}.")


def _unit_peak(samples: Array) -> Array:
    """Squares of very quiet audio would vanish in float32."""
    return (samples / max(float(np.abs(samples).max()), 1e-30)).astype(np.float32)


def _levels(powers: Sequence[Array]) -> Array:
    """From 0 at the floor, which padding matches, up to 3.5 at the release's loudest point."""
    return np.stack([(spectra.decibels(power, _RANGE_DB) + _RANGE_DB) / 20 for power in powers], axis=1)


def _at_frame_rate(picture: Array, rate_hz: float) -> Array:
    step = rate_hz / FRAME_RATE_HZ
    flat = picture.reshape(len(picture), -1)
    if (merged := int(step)) > 1:  # Averaged, so that no frame is skipped.
        flat = spectra.pad(flat, 0, -len(flat) % merged).reshape(-1, merged, flat.shape[1]).mean(axis=1)
        step /= merged
    frames = spectra.interpolate(flat, (np.arange(max(1, round(len(flat) / step))) + 0.5) * step - 0.5)
    return frames.reshape(-1, *picture.shape[1:]).astype(np.float32)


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
    size = _LONG_WINDOW
    powers = (
        spectra.power_spectrogram(_unit_peak(s), size, size // 2, size, spectra.HANN) for s in recordings
    )
    return np.concatenate(list(powers)).mean(axis=0)

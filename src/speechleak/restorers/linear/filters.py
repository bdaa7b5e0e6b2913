"""Undoing a fixed filter, delay or mix of channels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform, with_values
from speechleak.audio.resampling import at_rate
from speechleak.restorers.pairs import Pair

_FADE_S = 0.02
_FLOOR = 1e-15  # 150 dB below the strongest frequency, where single precision ends.


@dataclass(frozen=True, eq=False)
class Filter:
    taps: Array
    """Taps × channels, centred. In double precision, since gains reach 140 dB."""

    @classmethod
    def wiener(cls, pairs: Sequence[Pair], seconds: float) -> Filter:
        """The filter of about this length with the least squared error, from Welch's cross-spectra."""
        released, crossed, _ = _spectra(pairs, seconds)
        floor = _FLOOR * np.abs(released).max() + 1e-300
        return cls._of(
            np.linalg.solve(released + floor * np.eye(released.shape[1]), crossed[..., None])[..., 0]
        )

    @classmethod
    def equaliser(cls, pairs: Sequence[Pair], seconds: float) -> Filter:
        """Gives back the clean speech's mean spectrum. It needs no alignment, so a shuffle is no bar."""
        released, _, clean = _spectra(pairs, seconds)
        power = np.einsum("fcc->fc", released).real
        return cls._of(np.sqrt(clean[:, None] / (power + _FLOOR * power.max() + 1e-300)))

    @classmethod
    def _of(cls, response: Array) -> Filter:
        taps = scipy.fft.fftshift(scipy.fft.irfft(response, axis=0), axes=0)
        return cls(taps * _hann(len(taps))[:, None])

    def __call__(self, release: Release) -> Release:
        assert isinstance(release, Waveform)
        samples = release.samples.reshape(len(release.samples), -1).astype(float)
        # A large gain would turn an abrupt end into a click that drowns the speech.
        fade = _hann(2 * min(round(_FADE_S * release.rate_hz), len(samples) // 2))[:, None]
        samples[: len(fade) // 2] *= fade[: len(fade) // 2]
        samples[len(samples) - len(fade) // 2 :] *= fade[len(fade) // 2 :]
        # Taps further from the centre than the audio is long reach no sample of it.
        taps = self.taps[max(0, len(self.taps) // 2 - len(samples)) :][: 2 * len(samples)]
        size = scipy.fft.next_fast_len(len(samples) + len(taps), real=True)
        product = scipy.fft.rfft(samples, size, axis=0) * scipy.fft.rfft(taps, size, axis=0)
        filtered = scipy.fft.irfft(product.sum(axis=1), size)[len(taps) // 2 :][: len(samples)]
        return with_values(release, filtered.astype(np.float32))


def _hann(size: int) -> Array:
    return np.hanning(size + 1)[:-1]


def _spectra(pairs: Sequence[Pair], seconds: float) -> tuple[Array, Array, Array]:
    """By frequency: the channels' products with each other and with the clean audio, and its power."""
    rate_hz = int(pairs[0].release.rate_hz)
    size = 2 ** max(2, round(np.log2(seconds * rate_hz)))
    total: Array = np.zeros(())
    for pair in pairs:
        assert isinstance(pair.release, Waveform)
        clean, released = at_rate(Waveform(pair.clean, RATE_HZ), rate_hz), at_rate(pair.release, rate_hz)
        sides = [side.reshape(len(side), -1).astype(float) for side in (clean, released)]
        if max(map(len, sides)) < size / 2:  # One transform holds the whole pair, and with it every echo.
            frames = np.hstack([spectra.pad(side, 0, size - len(side)) for side in sides]).T[None]
        else:
            both = np.hstack([side[: min(map(len, sides))] for side in sides])
            # Whole frames only where there are enough, since an end would spread over all frequencies.
            frames = (spectra.sliding if len(both) > 4 * size else spectra.centred)(
                both, size, size // 2
            ) * _hann(size)
        found = scipy.fft.rfft(frames).transpose(2, 0, 1)
        total = total + found.conj().swapaxes(1, 2) @ found / max(float(clean @ clean), 1e-30)
    return total[:, 1:, 1:], total[:, 1:, 0], total[:, 0, 0].real

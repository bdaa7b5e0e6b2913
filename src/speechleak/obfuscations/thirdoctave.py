"""Third-octave levels, as city noise sensors transmit them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Features, Release, Spectrogram, Waveform, values
from speechleak.audio.resampling import resampled
from speechleak.obfuscations.method import Context, Method, check_milliseconds, in_samples, samples_of
from speechleak.obfuscations.streaming import overlapping

CENTRES_HZ = np.array([hz for band in range(29) if (hz := 1000 * 10 ** ((band - 17) / 10)) < RATE_HZ / 2])
_WINDOW_SHARE, _TAPER = 1.024, 0.2
_SHORTEST_MS = 10
_FLOOR = 1e-12


@dataclass(frozen=True)
class ThirdOctave(Method):
    """Each band's level in dB below full scale, one frame a step. "Fast" is 125 ms and "slow" 1000.

    The recipe is that of the Cense sensors (felixgontier/cense-coder).
    """

    step_ms: float

    name = "thirdoctave"
    gives_audio = False
    keeps_time = True
    always_changes = True
    bands_named = tuple(f"{hz:.0f} Hz" for hz in CENTRES_HZ)

    def __post_init__(self) -> None:
        check_milliseconds(self.step_ms, _SHORTEST_MS)

    def explain(self) -> str:
        return (
            f"keeps only the loudness in {len(CENTRES_HZ)} ranges of frequency, once every {self.step_ms:g} "
            "milliseconds"
        )

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        hop = in_samples(self.step_ms, RATE_HZ)
        size = round(hop * _WINDOW_SHARE)
        window, bands = _analysis(size)
        for piece in overlapping(samples_of(resampled(chunks, RATE_HZ))[1], size, hop, 0, size - 1):
            power = np.abs(scipy.fft.rfft(spectra.sliding(piece, size, hop) * window)) ** 2
            yield Features(10 * np.log10(power @ bands + np.float32(_FLOOR)), RATE_HZ / hop)

    def as_spectrogram(self, release: Release) -> Spectrogram:
        hz = np.linspace(0, RATE_HZ / 2, spectra.BINS).clip(1)
        places = np.interp(np.log(hz), np.log(CENTRES_HZ), range(len(CENTRES_HZ)))
        sides, share = spectra.neighbours(places, len(CENTRES_HZ) - 1)
        # A band's width grows with its centre.
        below, above = (values(release) - 10 * np.log10(CENTRES_HZ)).T[sides]
        return Spectrogram(
            (10 ** ((below + (above - below) * share[:, None]).T / 10)).astype(np.float32), release.rate_hz
        )


@lru_cache(maxsize=8)
def _analysis(size: int) -> tuple[Array, Array]:
    """A Tukey window, and bins × bands: how much of each bin lies in each band, scaled to give power."""
    from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) / (size - 1)
    window = np.sin(np.pi / 2 * np.minimum(2 * from_edge / _TAPER, 1)) ** 2
    edges_hz = np.append(CENTRES_HZ / 10 ** (1 / 20), CENTRES_HZ[-1] * 10 ** (1 / 20))
    shares = spectra.band_shares(edges_hz * size / RATE_HZ, size // 2 + 1)
    return window.astype(np.float32), shares * np.float32(2 / size / (window @ window))

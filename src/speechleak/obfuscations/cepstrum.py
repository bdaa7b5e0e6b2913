"""Voice blurring by keeping only the broad shape of each spectrum."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft

from speechleak.audio.releases import Features, Release, Spectrogram, values
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.melbands import MOST_BANDS, MelBands
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.spectral import SpectralMethod

_FLOOR = 1e-10


@dataclass(frozen=True)
class Cepstrum(SpectralMethod):
    """The first few mel-frequency cepstral coefficients (MFCCs) of every frame, from 128 bands in dB."""

    coefficients: int

    name = "cepstrum"
    gives_spectrogram = False

    def __post_init__(self) -> None:
        if not 1 <= self.coefficients <= MOST_BANDS:
            raise SpeechleakError(f"Choose 1 to {MOST_BANDS} coefficients.")

    def explain(self) -> str:
        return f"keeps only the rough shape of each moment's spectrum, as {self.coefficients} numbers"

    def of_spectrogram(self, pieces: Iterator[Spectrogram], context: Context) -> Iterator[Release]:
        for mel in MelBands(MOST_BANDS).of_spectrogram(pieces, context):
            cepstra = scipy.fft.dct(10 * np.log10(mel.power.clip(_FLOOR)), norm="ortho")
            yield Features(cepstra[..., : self.coefficients].copy(), mel.rate_hz)

    def as_spectrogram(self, release: Release) -> Spectrogram:
        return Spectrogram(
            10 ** (scipy.fft.idct(values(release), n=MOST_BANDS, norm="ortho") / 10), release.rate_hz
        )

"""Spectral smoothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from speechleak.audio.releases import Spectrogram, with_values
from speechleak.audio.spectra import bin_power, mel_filters
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.spectral import SpectralMethod

MOST_BANDS = 128


@dataclass(frozen=True)
class MelBands(SpectralMethod):
    """Every frame of the spectrogram, reduced to a few mel bands."""

    bands: int

    name = "melbands"

    def __post_init__(self) -> None:
        if not 1 <= self.bands <= MOST_BANDS:
            raise SpeechleakError(f"Choose 1 to {MOST_BANDS} bands.")

    def explain(self) -> str:
        return f"keeps only the loudness in {self.bands} ranges of frequency"

    def of_spectrogram(self, pieces: Iterator[Spectrogram], context: Context) -> Iterator[Spectrogram]:
        return (with_values(piece, bin_power(piece) @ mel_filters(self.bands)) for piece in pieces)

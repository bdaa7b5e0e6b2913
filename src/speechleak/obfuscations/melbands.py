"""Spectral smoothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from speechleak.audio.releases import Release, Spectrogram, Waveform
from speechleak.audio.spectra import FRAME_RATE_HZ, mel_filters, paired
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method
from speechleak.obfuscations.streaming import spectrum_pieces

MOST_BANDS = 128


@dataclass(frozen=True)
class MelBands(Method):
    """Every frame of the spectrogram, reduced to a few mel bands."""

    bands: int

    name = "melbands"
    gives_audio = False
    keeps_time = True
    always_changes = True

    def __post_init__(self) -> None:
        if not 1 <= self.bands <= MOST_BANDS:
            raise SpeechleakError(f"Choose 1 to {MOST_BANDS} bands.")

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        for parts in spectrum_pieces(chunks, 1):
            yield Spectrogram(paired(parts) @ mel_filters(self.bands), FRAME_RATE_HZ)

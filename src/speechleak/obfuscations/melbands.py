"""Spectral smoothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from speechleak.audio.releases import Release, Spectrogram, Waveform
from speechleak.audio.spectra import FRAME_RATE_HZ, mel_filters
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method
from speechleak.obfuscations.streaming import spectrogram_blocks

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
        for blocks in spectrogram_blocks(chunks, 1):
            yield Spectrogram(blocks[:, 0] @ mel_filters(self.bands), FRAME_RATE_HZ)

"""Methods that work on the paper's spectrogram, and so can follow one another."""

from collections.abc import Iterator
from typing import ClassVar

from speechleak.audio.releases import Release, Spectrogram, Waveform
from speechleak.audio.spectra import FRAME_RATE_HZ, paired
from speechleak.obfuscations.method import Context, Method
from speechleak.obfuscations.streaming import spectrum_pieces


class SpectralMethod(Method):
    gives_audio = False
    gives_spectrogram: ClassVar[bool] = True
    keeps_time = True
    always_changes = True

    def of_spectrogram(self, pieces: Iterator[Spectrogram], context: Context) -> Iterator[Release]:
        raise NotImplementedError

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        pieces = (Spectrogram(paired(parts), FRAME_RATE_HZ) for parts in spectrum_pieces(chunks, 1))
        return self.of_spectrogram(pieces, context)

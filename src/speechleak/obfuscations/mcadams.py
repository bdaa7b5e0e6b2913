"""Speaker anonymisation by the McAdams coefficient, the signal-processing baseline of VoicePrivacy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.prediction import burg
from speechleak.audio.releases import Array, Release, Waveform, with_values
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method, in_samples, samples_of
from speechleak.obfuscations.streaming import Counted, overlapping

_ORDER = 20
_HOP_MS = 10


@dataclass(frozen=True)
class McAdams(Method):
    """In frames of 20 ms, the angle φ of each predictor pole becomes φ^α. Frames keep their energy."""

    alpha: float

    name = "mcadams"
    keeps_time = True
    costly = True

    def __post_init__(self) -> None:
        if not 0.1 <= self.alpha <= 2 or self.alpha == 1:
            raise SpeechleakError(
                "The coefficient lies between 0.1 and 2, and 1 changes nothing. 0.8 is usual."
            )

    def explain(self) -> str:
        return "shifts the resonances of the voice, so that it sounds like another person's"

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first, pieces = samples_of(chunks)
        hop = in_samples(_HOP_MS, first.rate_hz)
        window = np.sqrt(spectra.window(2 * hop, spectra.HANN))
        source, given = Counted(pieces), 0
        # Each stretch of `hop` samples is the sum of two frames.
        for piece in overlapping(source, 3 * hop, hop, hop, 2 * hop - 1):
            frames = spectra.sliding(piece, 2 * hop, hop) * window
            warped = self._warp(frames.reshape(-1, 2 * hop)).reshape(frames.shape) * window
            summed = np.moveaxis(warped[:-1, ..., hop:] + warped[1:, ..., :hop], -1, 1)
            samples = summed.reshape(-1, *piece.shape[1:])[: source.count - given]
            given += len(samples)
            yield with_values(first, samples.astype(np.float32))

    def _warp(self, frames: Array) -> Array:
        filters = burg(frames.astype(float), _ORDER)
        companions = np.tile(np.eye(_ORDER, k=-1), (len(frames), 1, 1))
        companions[:, 0] = -filters[:, 1:]
        poles = np.linalg.eigvals(companions)
        angles = np.angle(poles)
        moved = np.sign(angles) * np.minimum(np.abs(angles) ** self.alpha, np.pi)
        poles = np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * moved))
        new_filters = np.zeros(filters.shape, complex)
        new_filters[:, 0] = 1
        for pole in poles.T:
            new_filters[:, 1:] -= pole[:, None] * new_filters[:, :-1]
        size = scipy.fft.next_fast_len(4 * frames.shape[1] + _ORDER)
        spectrum = scipy.fft.rfft(frames, size) * scipy.fft.rfft(filters, size)
        warped = scipy.fft.irfft(spectrum / (scipy.fft.rfft(new_filters.real, size) + 1e-12), size)[
            :, : frames.shape[1]
        ]
        return warped * (np.linalg.norm(frames, axis=1) / (np.linalg.norm(warped, axis=1) + 1e-20))[:, None]

"""Butterworth filters over a stream."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from speechleak.audio.levels import in_16_bits
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method, samples_of

LOWEST_HZ, _HIGHEST_ORDER = 20, 40


class Butterworth(Method):
    """Beyond its edge it falls by 6 dB an octave for each order. The release is 16-bit audio."""

    keeps_time = True
    always_changes = True
    needs_range = True

    def sections(self, rate_hz: int) -> Array:
        raise NotImplementedError

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        from scipy.signal import sosfilt  # Slow to import.

        first, pieces = samples_of(chunks)
        sections = self.sections(first.rate_hz)
        state = np.zeros((len(sections), 2, *first.samples.shape[1:]))
        for samples in pieces:
            # Without the offset, silence would decay to numbers so small that processors are slow at them.
            filtered, state = sosfilt(sections, samples.astype(float) + 1e-20, axis=0, zi=state)
            yield Waveform(in_16_bits(filtered).astype(np.float32), first.rate_hz)


def check_filter(edge_hz: float, order: int) -> None:
    if not LOWEST_HZ <= edge_hz < RATE_HZ / 2:
        raise SpeechleakError(f"The edge is in hertz, from {LOWEST_HZ} to under {RATE_HZ // 2}.")
    if not 1 <= order <= _HIGHEST_ORDER:
        raise SpeechleakError(f"The order is 1 to {_HIGHEST_ORDER}.")


@lru_cache(maxsize=256)
def stopping(low_hz: float, high_hz: float, order: int, rate_hz: int) -> Array:
    """Second-order sections. A band that reaches half the rate makes it a low-pass filter."""
    from scipy.signal import butter

    if low_hz >= rate_hz / 2:
        raise SpeechleakError(f"Audio at {rate_hz} Hz has nothing above {low_hz:g} Hz, so nothing is hidden.")
    edges, kind = ((low_hz, high_hz), "bandstop") if high_hz < rate_hz / 2 else (low_hz, "lowpass")
    return butter(order, edges, kind, fs=rate_hz, output="sos")

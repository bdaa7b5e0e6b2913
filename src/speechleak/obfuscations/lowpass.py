"""A low-pass filter. A gentle one only makes speech quiet."""

import math
from dataclasses import dataclass

from speechleak.audio.releases import Array
from speechleak.obfuscations.butterworth import Butterworth, check_filter, stopping


@dataclass(frozen=True)
class LowPass(Butterworth):
    edge_hz: float
    order: int = 8

    name = "lowpass"

    def __post_init__(self) -> None:
        check_filter(self.edge_hz, self.order)

    def explain(self) -> str:
        return f"weakens all tones above {self.edge_hz:,g} hertz"

    def sections(self, rate_hz: int) -> Array:
        return stopping(self.edge_hz, math.inf, self.order, rate_hz)

"""A filter that removes the band in which speech lies."""

import re
from dataclasses import dataclass

from speechleak.audio.releases import Array
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.butterworth import Butterworth, check_filter, stopping


@dataclass(frozen=True)
class BandStop(Butterworth):
    band: str
    """Its edges in hertz, as in `300-8000`."""
    order: int = 8

    name = "bandstop"

    def __post_init__(self) -> None:
        low_hz, high_hz = self.edges_hz
        check_filter(low_hz, self.order)
        object.__setattr__(self, "band", f"{low_hz:g}-{high_hz:g}")

    def explain(self) -> str:
        return "weakens all tones between {:,g} and {:,g} hertz".format(*self.edges_hz)

    @property
    def edges_hz(self) -> tuple[float, float]:
        edges = [specs.quantity(edge, "hz") for edge in re.split("[-–]", self.band)]
        if len(edges) != 2 or edges[0] >= edges[1]:
            raise SpeechleakError("Give the band's lower and upper edge in hertz, as in bandstop:300-8000.")
        return edges[0], edges[1]

    def sections(self, rate_hz: int) -> Array:
        return stopping(*self.edges_hz, self.order, rate_hz)

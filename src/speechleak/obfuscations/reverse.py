"""Local time reversal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from speechleak.audio.releases import Release, Waveform, with_values
from speechleak.obfuscations.method import (
    Context,
    Method,
    check_milliseconds,
    in_multiples,
    in_samples,
    samples_of,
)
from speechleak.obfuscations.splice import cut_at_level

WINDOW_MS, BELOW_DB = 2000, 6


@dataclass(frozen=True)
class Reverse(Method):
    """Each block is reversed in place.

    With `pauses`, windows of 2 s are cut where the level crosses 6 dB under their peak (arXiv 2507.08412).
    """

    block_ms: float | Literal["pauses"]

    name = "reverse"
    keeps_all_frequencies = True

    def __post_init__(self) -> None:
        if self.block_ms != "pauses":
            check_milliseconds(self.block_ms)

    @property
    def cuts_by_level(self) -> bool:
        return self.block_ms == "pauses"

    def explain(self) -> str:
        if self.block_ms == "pauses":
            return "cuts the sound where it grows loud or quiet, and plays each piece backwards"
        return f"plays each piece of {self.block_ms:g} milliseconds backwards"

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first, pieces = samples_of(chunks)
        size = in_samples(WINDOW_MS if self.block_ms == "pauses" else self.block_ms, first.rate_hz)
        for samples in in_multiples(pieces, size):
            blocks = [samples[start : start + size] for start in range(0, len(samples), size)]
            if self.block_ms == "pauses":
                blocks = [piece for block in blocks for piece in cut_at_level(block, first.rate_hz, BELOW_DB)]
            yield with_values(first, np.concatenate([block[::-1] for block in blocks]))

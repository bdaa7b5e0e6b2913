"""Local time reversal."""

from collections.abc import Iterator
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Reverse(Method):
    """Each block is reversed in place."""

    block_ms: float

    name = "reverse"
    keeps_all_frequencies = True

    def __post_init__(self) -> None:
        check_milliseconds(self.block_ms)

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first, pieces = samples_of(chunks)
        block = in_samples(self.block_ms, first.rate_hz)
        for samples in in_multiples(pieces, block):
            blocks = [samples[start : start + block][::-1] for start in range(0, len(samples), block)]
            yield with_values(first, np.concatenate(blocks))

"""Duty cycling: the microphone is on for only a part of the time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from speechleak.audio.releases import Release, Waveform
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method, check_milliseconds, in_samples


@dataclass(frozen=True, kw_only=True)
class Drop(Method):
    """The start of each period is kept, and the rest becomes silence."""

    keep_ms: float
    every_ms: float

    name = "drop"
    keeps_all_frequencies = True
    keeps_time = True

    def __post_init__(self) -> None:
        check_milliseconds(self.keep_ms)
        check_milliseconds(self.every_ms)
        if self.keep_ms >= self.every_ms:
            raise SpeechleakError("'keep' must be shorter than 'every', or nothing is dropped.")

    def explain(self) -> str:
        return f"keeps {self.keep_ms:g} of every {self.every_ms:g} milliseconds, and silences the rest"

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        position = 0
        for chunk in chunks:
            phase = (position + np.arange(len(chunk.samples))) % in_samples(self.every_ms, chunk.rate_hz)
            samples = chunk.samples.copy()
            samples[phase >= in_samples(self.keep_ms, chunk.rate_hz)] = 0
            position += len(samples)
            yield replace(chunk, samples=samples, bits=chunk.bits * self.keep_ms / self.every_ms)
        if (
            context.must_change
            and 1000 * position / chunk.rate_hz
            < self.keep_ms + min(self.keep_ms, self.every_ms - self.keep_ms) / 4
        ):
            raise SpeechleakError(
                f"It is hardly longer than the {self.keep_ms:g} ms that are kept, so nothing is hidden."
            )

"""Removing what a speech detector flags, as bird and soundscape recorders do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform, with_values
from speechleak.audio.resampling import resampled
from speechleak.audio.speech_detection import FRAME, SpeechDetector, model_file
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest
from speechleak.obfuscations.method import LONGEST_MS, Context, Method, in_multiples, samples_of


@dataclass(frozen=True, kw_only=True)
class Mute(Method):
    """Frames whose probability of speech reaches `threshold` are silenced or cut out, with a margin."""

    threshold: float = 0.5
    margin_ms: float = 100
    cut: Literal["no", "yes"] = "no"

    name = "mute"
    costly = True
    needs_range = True
    passes_other_sound = True

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise SpeechleakError("The threshold is a probability between 0 and 1.")
        if not 0 <= self.margin_ms <= LONGEST_MS or 0 < self.margin_ms < 1:
            raise SpeechleakError(f"The margin is in milliseconds, from 0 to {LONGEST_MS}.")

    def explain(self) -> str:
        return f"{'cuts out' if self.cut == 'yes' else 'silences'} whatever a detector takes for speech"

    def fingerprint(self) -> str:
        return fingerprint(super().fingerprint(), file_digest(model_file()))

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first, pieces = samples_of(resampled(chunks, RATE_HZ))
        released = False
        for samples, flagged in self._flagged(pieces, SpeechDetector(first.samples[0].size)):
            kept = samples[~flagged] if self.cut == "yes" else (samples.T * ~flagged).T
            released = released or bool(len(kept))
            yield with_values(first, kept)
        if not released:
            yield with_values(first, np.zeros_like(first.samples[:1]))

    def _flagged(self, pieces: Iterator[Array], detector: SpeechDetector) -> Iterator[tuple[Array, Array]]:
        """Samples, and which of them go. The last ones wait, since speech may follow within the margin."""
        margin = -(-round(self.margin_ms * RATE_HZ / 1000) // FRAME)
        speech = np.zeros(margin, bool)
        waiting: list[Array] = []

        def given(samples: Array, frames: Array) -> tuple[Array, Array]:
            near = spectra.sliding(frames, 2 * margin + 1, 1).any(axis=1).repeat(FRAME)[: len(samples)]
            return samples[: len(near)], near

        for piece in in_multiples(pieces, FRAME):
            speech = np.append(speech, detector(piece) >= self.threshold)
            waiting = [np.concatenate([*waiting, piece])]
            if (ready := len(speech) - 2 * margin) > 0:
                yield given(waiting[0], speech)
                speech, waiting = speech[ready:], [waiting[0][ready * FRAME :]]
        if len(waiting[0]):
            yield given(waiting[0], spectra.pad(speech, 0, margin))

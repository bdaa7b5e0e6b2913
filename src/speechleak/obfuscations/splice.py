"""Random splicing (Scherer, 1971), which emotion research uses to hide what was said."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import Array, Release, Waveform, join, mono, with_values
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import Context, Method, in_samples

HOP_MS = 16
_HOPS_A_FRAME = 4


@dataclass(frozen=True)
class Splice(Method):
    """Cuts wherever the level crosses `below` dB under the recording's peak, and shuffles all pieces."""

    below_db: float = field(default=12, kw_only=True)

    name = "splice"
    keeps_all_frequencies = True

    def __post_init__(self) -> None:
        if not 0 < self.below_db <= 80:
            raise SpeechleakError("'below' is in dB under the peak, above 0 and up to 80.")

    @property
    def cuts_by_level(self) -> bool:
        return True

    def explain(self) -> str:
        return "cuts the sound where it grows loud or quiet, and shuffles the pieces"

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        whole = join(chunks)
        pieces = cut_at_level(whole.samples, whole.rate_hz, self.below_db)
        if context.must_change and len(pieces) < 2:
            raise SpeechleakError("Its level never crosses the threshold, so there is nothing to shuffle.")
        order = context.rng.permutation(len(pieces))
        while context.must_change and (np.diff(order) == 1).all():
            order = context.rng.permutation(len(pieces))
        yield with_values(whole, np.concatenate([pieces[index] for index in order]))


def frame_power(samples: Array, hop: int) -> Array:
    return spectra.centred(samples.astype(float) ** 2, _HOPS_A_FRAME * hop, hop).mean(axis=1)


def cut_at_level(samples: Array, rate_hz: int, below_db: float) -> list[Array]:
    """Loud and quiet pieces in turn. The level is measured over 64 ms, every 16 ms."""
    hop = in_samples(HOP_MS, rate_hz)
    power = frame_power(mono(samples), hop)
    cuts = (1 + np.flatnonzero(np.diff(spectra.decibels(power, 100) > -below_db))) * hop
    return np.split(samples, cuts[cuts < len(samples)])

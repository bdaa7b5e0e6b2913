"""Shredding: blocks of fixed length, shuffled."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from speechleak.audio.releases import Array, Release, Waveform, with_values
from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.obfuscations.method import (
    Context,
    Method,
    check_milliseconds,
    in_multiples,
    in_samples,
    samples_of,
)

_NAMED_SCOPES = ("recording", "word")


@dataclass(frozen=True)
class Shred(Method):
    """`scope` is what one shuffle covers: `recording`, `word`, or a recorder's buffer such as `5s`."""

    block_ms: float
    scope: str = "recording"

    name = "shred"
    keeps_all_frequencies = True

    def __post_init__(self) -> None:
        check_milliseconds(self.block_ms)
        scope = self.scope.lower()
        if scope.isalpha() and scope not in _NAMED_SCOPES:
            raise unknown("scope", scope, [*_NAMED_SCOPES, "5s"])
        if scope not in _NAMED_SCOPES:
            if not scope.endswith("s") or specs.quantity(scope, "ms") < 2 * self.block_ms:
                raise SpeechleakError("A scope needs a unit and room for two blocks, as in scope=5s.")
            scope = f"{specs.quantity(scope, 'ms') / 1000:g}s"
        object.__setattr__(self, "scope", scope)

    def explain(self) -> str:
        within = {"recording": "", "word": " within each word"}.get(self.scope, f" within each {self.scope}")
        return f"cuts the sound into pieces of {self.block_ms:g} milliseconds and shuffles them{within}"

    def buffer_samples(self, rate_hz: int) -> int | None:
        """How much one shuffle covers if that is fixed: the whole blocks that fit into the scope."""
        if self.scope in _NAMED_SCOPES:
            return None
        return int(specs.quantity(self.scope, "ms") / self.block_ms + 1e-9) * in_samples(
            self.block_ms, rate_hz
        )

    def stream(self, chunks: Iterator[Waveform], context: Context) -> Iterator[Release]:
        first, pieces = samples_of(chunks)
        block, buffer = in_samples(self.block_ms, first.rate_hz), self.buffer_samples(first.rate_hz)
        changed = False
        for samples in in_multiples(pieces, buffer) if buffer else [np.concatenate(list(pieces))]:
            shredded = samples.copy()
            for start, end in self._spans(len(samples), first.rate_hz, context):
                shredded[start:end], reordered = _shuffled(samples[start:end], block, context)
                changed = changed or reordered
            yield with_values(first, shredded)
        if context.must_change and not changed:
            raise SpeechleakError(
                f"Its sound lies in one block of {self.block_ms:g} ms, or only in equal ones, so no shuffle "
                "can change it."
            )

    def _spans(self, length: int, rate_hz: int, context: Context) -> list[tuple[int, int]]:
        if self.scope != "word":
            size = self.buffer_samples(rate_hz) or length
            return [(start, start + size) for start in range(0, length, size)]
        if context.boundaries is None:
            raise SpeechleakError("scope=word needs word boundaries, which only an audit's own trials have.")
        return [(round(start * rate_hz), round(end * rate_hz)) for start, end in context.boundaries]


def _shuffled(samples: Array, block: int, context: Context) -> tuple[Array, bool]:
    """With `must_change`, also whether the sound's order could be changed, which it then is."""
    blocks = [samples[start : start + block] for start in range(0, len(samples), block)]
    if len(blocks) < 2:
        return samples, False
    # Moving silence, or a last block of a few samples, leaves the speech as it is.
    sounding = [context.must_change and 4 * len(each) >= block and each.any() for each in blocks]
    sound = list(compress(blocks, sounding))
    # Swapping two blocks changes nothing if they are equal, or both repeat the same pattern.
    can_change = any(
        not np.array_equal(np.concatenate([sound[0], other]), np.concatenate([other, sound[0]]))
        for other in sound[1:]
    )
    while True:
        order = context.rng.permutation(len(blocks))
        moved = [blocks[index] for index in order if sounding[index]]
        if not (can_change and np.array_equal(np.concatenate(moved), np.concatenate(sound))):
            return np.concatenate([blocks[index] for index in order]), can_change

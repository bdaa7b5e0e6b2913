"""From a shredded release to audio in its likeliest order."""

from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechleak.audio.decoding import read_chunks
from speechleak.audio.files import read_span, seconds_of
from speechleak.audio.levels import as_samples
from speechleak.audio.releases import Array, Waveform, mixing_weights, with_values
from speechleak.audio.writing import write_release
from speechleak.base.errors import SpeechleakError
from speechleak.obfuscations.method import in_multiples, in_samples
from speechleak.obfuscations.protect import check_apart
from speechleak.obfuscations.shred import Shred
from speechleak.restorers.unshred.grid import SEARCHED_S, cuts, estimate_block_ms
from speechleak.restorers.unshred.joins import likely_joins
from speechleak.restorers.unshred.tour import best_order, certainty

MOST_BLOCKS = 10_000
"""In one shuffle. Part of the time grows with their square."""
_MANY_BLOCKS = 1000
_CERTAIN = 0.9


def too_many_blocks(seconds: float, shred: Shred, rate_hz: int) -> str | None:
    samples = min(seconds * rate_hz, shred.buffer_samples(rate_hz) or np.inf)
    if (count := int(samples / in_samples(shred.block_ms, rate_hz))) <= MOST_BLOCKS:
        return None
    return (
        f"{count} blocks of {shred.block_ms:g} ms in one shuffle are over the limit of {MOST_BLOCKS} to "
        "reassemble. If the recorder shuffles within a buffer, give its scope."
    )


def unshred_file(source: Path, target: Path, block_ms: float | None, scope: str) -> float:
    """Returns the block length, which is estimated if none is given."""
    check_apart(source, target)
    first, seconds = read_span(source, longest_s=SEARCHED_S), seconds_of(source)
    if block_ms is None:
        block_ms = estimate_block_ms(first, seconds)
    shred = Shred(block_ms, scope)
    if problem := too_many_blocks(seconds, shred, first.rate_hz):
        raise SpeechleakError(problem)
    chunks = (chunk.samples for chunk in read_chunks(source))
    buffer = shred.buffer_samples(first.rate_hz)
    pieces = in_multiples(chunks, buffer) if buffer else [np.concatenate(list(chunks))]
    write_release(target, (unshred(with_values(first, piece), block_ms, scope) for piece in pieces))
    return block_ms


def unshred(release: Waveform, block_ms: float | None = None, scope: str = "recording") -> Waveform:
    """Every sample of the release, in the order that joins best. Only the public settings are used."""
    if not isinstance(release, Waveform):
        raise SpeechleakError(
            f"unshred takes audio with its rate, not {type(release).__name__}: give Waveform(samples, "
            "rate_hz)."
        )
    release = with_values(release, as_samples(release.samples, release.rate_hz))
    shred = Shred(estimate_block_ms(release, release.seconds) if block_ms is None else block_ms, scope)
    if shred.scope == "word":
        raise SpeechleakError(
            "Under scope=word nobody knows where a shuffle starts. Reassemble each word on its own."
        )
    if problem := too_many_blocks(release.seconds, shred, release.rate_hz):
        raise SpeechleakError(problem)
    block = in_samples(shred.block_ms, release.rate_hz)
    buffer = shred.buffer_samples(release.rate_hz) or len(release.samples)
    shuffles = (release.samples[start : start + buffer] for start in range(0, len(release.samples), buffer))
    return with_values(release, np.concatenate([_reassemble(samples, block) for samples in shuffles]))


class _Attempt(NamedTuple):
    pieces: list[Array]
    score: float
    certainty: Array


def _reassemble(samples: Array, block: int) -> Array:
    if len(samples) <= block:
        return samples
    weights = mixing_weights(samples.reshape(len(samples), -1))

    def in_order(pieces: list[Array], last: int | None, edge: int = 0) -> _Attempt:
        joins = likely_joins([each.reshape(len(each), -1) @ weights for each in pieces], edge)
        order, score = best_order(joins, last)
        return _Attempt([pieces[index] for index in order], score, certainty(joins, order))

    # Where the breaks leave the short block in doubt, the cut that reassembles best decides.
    many = len(samples) > _MANY_BLOCKS * block
    ways = list(islice(cuts(samples, block), 1 if many else None))
    best = max((in_order(*way) for way in ways), key=lambda attempt: attempt.score)
    # What is joined for certain leaves fewer rivals for the other joins, and longer edges to judge them by.
    ends = [0, *np.flatnonzero(best.certainty < _CERTAIN) + 1, len(best.pieces)]
    if many and len(ends) > 3:
        runs = [np.concatenate(best.pieces[start:end]) for start, end in pairwise(ends)]
        best = in_order(runs, len(runs) - 1 if len(samples) % block else None, 2 * block)
    return np.concatenate(best.pieces)

"""Audio at another rate, by soxr."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import soxr

from speechleak.audio.releases import RATE_HZ, Array, Waveform


def at_rate(waveform: Waveform, rate_hz: int = RATE_HZ) -> Array:
    if waveform.rate_hz == rate_hz:
        return waveform.samples
    return soxr.resample(waveform.samples, waveform.rate_hz, rate_hz)


def resampled(chunks: Iterator[Waveform], rate_hz: int) -> Iterator[Waveform]:
    """A stream, with the same samples however it is cut."""
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    if first.rate_hz == rate_hz:
        yield from chunks
        return
    resampler = soxr.ResampleStream(
        first.rate_hz, rate_hz, first.samples.shape[1] if first.samples.ndim > 1 else 1
    )
    # One chunk ahead, so that the filter's tail joins the last one instead of making a chunk of its own.
    for chunk, following in itertools.pairwise(itertools.chain(chunks, [None])):
        assert chunk
        samples = resampler.resample_chunk(chunk.samples, last=following is None)
        if len(samples) or following is None:
            yield replace(first, samples=samples, rate_hz=rate_hz)

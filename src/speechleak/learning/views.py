"""The views that a release is offered in. Nothing here guesses which one suits: they are all tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from speechleak.audio.releases import (
    LOW_RATE_HZ,
    RATE_HZ,
    Array,
    Features,
    Release,
    Spectrogram,
    Waveform,
    values,
)
from speechleak.base.errors import SpeechleakError
from speechleak.learning import analyses
from speechleak.learning.analyses import WIDE_RANGE_DB, Analysis
from speechleak.learning.batches import in_batches
from speechleak.restorers.interface import Restorer
from speechleak.restorers.linear.filters import Filter
from speechleak.restorers.linear.frame_map import FrameMap
from speechleak.restorers.linear.offset import Offset
from speechleak.restorers.linear.sample_map import SampleMap
from speechleak.restorers.pairs import Pair, Replay, stretch, through
from speechleak.restorers.value_map import ValueMap, rectified

_MOST_CODEBOOKS, _MOST_CODES_A_SECOND, _SLOWEST_CODEC_HZ = 64, 5000, 10
_HIGHEST_RATE_HZ = 400_000
_SHORT_FILTER_S, _LONG_FILTER_S = 0.064, 8


@dataclass(frozen=True)
class View:
    restorers: tuple[Restorer, ...]
    analysis: Analysis

    def restore(self, release: Release) -> Release:
        return reduce(lambda found, restorer: restorer(found), self.restorers, release)

    def rows(self, releases: Sequence[Release]) -> list[Array]:
        """Each release's features on the host, as frames × values."""
        batches = (self.analysis(batch, "cpu") for batch in in_batches(list(map(self.restore, releases))))
        return [row.flatten(1).numpy() for batch in batches for row in batch.rows()]


def views_of(pairs: Sequence[Pair], replay: Replay | None, bands: int) -> Iterator[View]:
    """The plainest first. Each is fitted to the pairs only when its turn comes."""
    for restorers, restored in _forms(pairs, replay):
        for analysis in _analyses([pair.release for pair in restored], bands):
            yield View(restorers, analysis)
        for restorer in _inversions(restored, replay and partial(_replayed, replay, restorers)):
            yield View((*restorers, restorer), next(_analyses([restorer(restored[0].release)], bands)))


def _forms(
    pairs: Sequence[Pair], replay: Replay | None
) -> Iterator[tuple[tuple[Restorer, ...], Sequence[Pair]]]:
    """The releases as they are, and without a fixed offset; each also on the speech's own time scale."""

    def rescaled(
        before: tuple[Restorer, ...], pairs: Sequence[Pair]
    ) -> Iterator[tuple[tuple[Restorer, ...], Sequence[Pair]]]:
        yield before, pairs
        factor, first = stretch(pairs), pairs[0].release
        steps: list[Restorer] = [partial(sped_up, factor)] if factor != 1 else []
        if isinstance(first, Features):
            rate_hz = (
                float(np.median([each.release.rate_hz for each in pairs])) * factor * first.frames.shape[1]
            )
            steps += [partial(_as_samples, round(rate_hz))] * (
                LOW_RATE_HZ / 30 <= rate_hz <= _HIGHEST_RATE_HZ
            )
        yield from (((*before, step), through(step, pairs)) for step in steps)

    yield from rescaled((), pairs)
    if offset := _tried(lambda: Offset.fit(pairs, replay)):
        yield from rescaled((offset,), through(offset, pairs))


def sped_up(factor: float, release: Release) -> Release:
    if isinstance(release, Waveform):
        return replace(release, rate_hz=max(1, round(release.rate_hz * factor)))
    return replace(release, rate_hz=release.rate_hz * factor)


def _as_samples(rate_hz: int, release: Release) -> Release:
    return Waveform(values(release).ravel(), rate_hz)


def _replayed(
    replay: Replay, restorers: tuple[Restorer, ...], samples: Array, rng: np.random.Generator
) -> Release:
    return View(restorers, Analysis()).restore(replay(samples, rng))


def _analyses(releases: Sequence[Release], bands: int) -> Iterator[Analysis]:
    first = releases[0]
    if isinstance(first, Waveform):
        kinds = [analyses.MelAnalysis] * (first.rate_hz > LOW_RATE_HZ)
        for kind in [*kinds, *[analyses.OwnRateAnalysis] * (not LOW_RATE_HZ < first.rate_hz <= RATE_HZ)]:
            yield from (kind(bands), kind(bands, WIDE_RANGE_DB))
        return
    if isinstance(first, Spectrogram):
        yield analyses.SpectrogramAnalysis(bands)
    width = first.frames.shape[1]
    frames = [each for each in releases if isinstance(each, Features)]
    transforms = [analyses.as_numbers]
    if width <= _MOST_CODEBOOKS and width * first.rate_hz <= _MOST_CODES_A_SECOND:
        # The first view stands where none predicts the speech, so it is this one for what a codec could give.
        like_a_codec = first.rate_hz >= _SLOWEST_CODEC_HZ and not (first.frames % 1).any()
        transforms.insert(0 if like_a_codec else 1, analyses.as_codes)
    yield from (analyses.FrameAnalysis(transform).fitted(frames) for transform in transforms)


def _inversions(pairs: Sequence[Pair], replay: Replay | None) -> Iterator[Restorer]:
    fits: list[Callable[[], Restorer | None]] = [lambda: FrameMap.fit(pairs)]
    if isinstance(pairs[0].release, Waveform):
        fits = [
            lambda: Filter.wiener(pairs, _SHORT_FILTER_S),
            *fits,
            lambda: replay and SampleMap.fit(pairs, replay),
            lambda: Filter.wiener(pairs, _LONG_FILTER_S),
            lambda: Filter.equaliser(pairs, _SHORT_FILTER_S),
            lambda: ValueMap.fit(pairs),
            lambda: rectified,
        ]
    return filter(None, map(_tried, fits))


def _tried(fit: Callable[[], Restorer | None]) -> Restorer | None:
    """A method may refuse a probe that is no speech. That only costs this view."""
    with suppress(SpeechleakError):
        return fit()
    return None

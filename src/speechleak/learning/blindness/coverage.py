"""How much of what a release holds changes with the speech in a way that a network can learn."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import LOW_RATE_HZ, RATE_HZ, Array, Features, Release, values
from speechleak.learning.analyses import FRAME_RATE_HZ, FrameAnalysis, as_levels
from speechleak.learning.regression import narrowed
from speechleak.learning.views import View, sped_up
from speechleak.restorers.pairs import Pair, stretch

_LEAST_VARIANCE = 0.05**2  # Of a feature: one decibel.
_MOST_DIRECTIONS = 128
_EDGE_FRAMES = 3
_ROUNDING = 2**-15
_WINDOW_S, _BANDS, _RANGE_DB = 0.064, 32, 120


def whitener(frames: Array) -> Array:
    """Gives every direction in which the frames vary the same weight, so that a loud one hides no other."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(frames.T, bias=True)))
    kept = variances > _LEAST_VARIANCE
    return directions[:, kept] / np.sqrt(variances[kept])


def erratic_share(
    first: Sequence[Array], again: Sequence[Array], altered: Sequence[Array], lag: int
) -> float:
    """In the worst direction: the share of the variance that an exact replay repeats, but not an altered one.

    Such a part depends on the speech and is no noise, yet it follows no sound that a network could learn.
    The altered releases are `lag` frames late.
    """
    count = min(int(np.median([len(each) for each in side])) for side in (first, again, altered))
    edge = lag + _EDGE_FRAMES
    if count <= 2 * edge:
        return 0
    one, same, moved = (centred(side, count) for side in (first, again, altered))
    one, same = one[:, edge:-edge], same[:, edge:-edge]
    # A release that runs backwards moves the other way.
    shifted = (moved[:, edge + shift : count - edge + shift] for shift in (lag, -lag))
    moved = max(shifted, key=lambda frames: np.vdot(one, frames))
    white = whitener(one.reshape(-1, one.shape[-1]))
    if not white.size:
        return 0

    def lost(half: int) -> Array:
        kept, change = ((side[half::2] @ white).reshape(-1, white.shape[1]) for side in (one, same - moved))
        return (kept.T @ change + change.T @ kept) / (2 * len(kept))

    # The direction is chosen on one half of the recordings and measured on the other, or noise would count.
    halves = lost(0), lost(1)
    worst = [np.linalg.eigh(half)[1][:, -1] for half in halves]
    return float(worst[0] @ halves[1] @ worst[0] + worst[1] @ halves[0] @ worst[1]) / 2


def centred(recordings: Sequence[Array], count: int) -> Array:
    """Recordings × frames × values, without what they all hold at the same place."""
    frames = np.stack([spectra.pad(each[:count], 0, max(0, count - len(each))) for each in recordings])
    return narrowed(frames - frames.mean(axis=0), _MOST_DIRECTIONS)


def whole_view(
    pairs: Sequence[Pair], *, above_rounding: bool
) -> Callable[[Sequence[Release], int], list[Array]]:
    """Gives features that leave no part of such releases out, except, if asked, 16-bit rounding.

    Its second argument is by how many samples of the speech audio is late, beyond whole frames.
    """
    speed = stretch(pairs)
    frames = [pair.release for pair in pairs if isinstance(pair.release, Features)]
    # Frames as fast as samples would be averaged away, so they are looked at as audio.
    if frames and frames[0].rate_hz * speed < LOW_RATE_HZ:
        view = View((partial(sped_up, speed),), FrameAnalysis(as_levels).fitted(frames))
        return lambda releases, late: view.rows(releases)
    return lambda releases, late: [
        _whole_spectrum(each, speed, late, _ROUNDING * above_rounding) for each in releases
    ]


def _whole_spectrum(release: Release, speed: float, late: int, floor: float) -> Array:
    """Levels of every frequency and channel of audio, far below the range of a front end."""
    samples = values(release).reshape(len(values(release)), -1).astype(float)
    if samples.shape[1] > 1:
        samples = np.hstack([samples, np.diff(samples, axis=1), samples[:, 1:] + samples[:, :-1]])
    rate_hz = release.rate_hz * speed
    size = max(8, round(_WINDOW_S * rate_hz))
    starts = np.arange(0, len(samples), rate_hz / FRAME_RATE_HZ).astype(int)
    starts = (starts + round(late * rate_hz / RATE_HZ)).clip(0, len(samples))
    # Kaiser's window leaks nothing within the range.
    window = np.kaiser(size, 16)
    power = (
        np.abs(np.fft.rfft(spectra.centred(samples, size, 1)[starts] * window)) ** 2
        + floor**2 * window @ window
    )
    bands = np.add.reduceat(
        power, np.unique(np.linspace(0, power.shape[-1], _BANDS, endpoint=False).astype(int)), axis=-1
    )
    return spectra.decibels(bands.reshape(len(bands), -1), _RANGE_DB) / 20

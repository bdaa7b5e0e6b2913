"""How much of a release's features the clean speech explains."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, Spectrogram, Waveform, values
from speechleak.audio.resampling import at_rate
from speechleak.learning.analyses import FRAME_RATE_HZ, MelAnalysis, SpectrogramAnalysis
from speechleak.learning.blindness import dependence
from speechleak.learning.blindness.coverage import centred, whitener
from speechleak.learning.blindness.outcome import Visibility
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.regression import explained, narrowed, stacked
from speechleak.learning.views import View
from speechleak.restorers.pairs import Pair

_EXPLAINED, _IN_STEP, _PREDICTS = 0.25, 0.2, 0.03
_FEW_VALUES = 2000  # A second. Slower releases give too few frames to fit.


def by_comparison(pairs: list[Pair], front_end: FrontEnd) -> Visibility:
    """A folder cannot be replayed, so its features must be explained by the clean recordings."""
    releases = [pair.release for pair in pairs]
    if len(pairs) < 4:
        return "unexplained"
    if front_end.score < _PREDICTS and not _lengths_tell(pairs) and not _means_tell(pairs, front_end.view):
        return "unread" if dependence.has_a_pattern(list(map(values, releases))) else "like noise"
    references = [
        _reference(pair.clean, front_end.view.restore(pair.release), front_end.view) for pair in pairs
    ]
    share = _explained_share(references, front_end.view.rows(releases))
    return "read" if share > _EXPLAINED else "unexplained"


def in_step(probes: list[Array], first: list[Release], again: list[Release], front_end: FrontEnd) -> bool:
    """Whether what a replay repeats of the features is explained by the speech at that time.

    A network reads along the time axis, so it misses much of a release that is laid out along another.
    """
    if front_end.score > _EXPLAINED or values(first[0]).size < _FEW_VALUES * len(probes[0]) / RATE_HZ:
        return True
    view = front_end.view
    references = [
        _with_context(_reference(probe, view.restore(release), view))
        for probe, release in zip(probes, first, strict=True)
    ]
    features, repeated = view.rows(first), view.rows(again)
    count = int(np.median(list(map(len, features))))
    by_speech, by_replay = (
        _explained_share(list(centred(side, count)), list(centred(features, count)))
        for side in (references, repeated)
    )
    return by_speech > _IN_STEP * by_replay - _PREDICTS


def _with_context(rows: Array) -> Array:
    """Beside each frame, the mean of the second around it."""
    return np.hstack([rows, uniform_filter1d(rows, FRAME_RATE_HZ, axis=0)])


def _lengths_tell(pairs: Sequence[Pair]) -> bool:
    """Whether a release's length depends on more than its recording's, as a compressed one's does."""
    clean, released = np.array([(len(pair.clean) / RATE_HZ, pair.release.seconds) for pair in pairs]).T
    inputs = np.column_stack([clean, np.ones(len(clean))])
    return bool((released - inputs @ np.linalg.lstsq(inputs, released)[0]).std() > 0.02 * released.mean())


def _means_tell(pairs: Sequence[Pair], view: View) -> bool:
    """Whether a release as a whole tells of its recording's spectrum or level, as a shuffled one does."""
    means = np.stack([rows.mean(axis=0) for rows in view.rows([pair.release for pair in pairs])])
    clean = np.stack([_levels(pair.clean).mean(axis=0) for pair in pairs])
    return explained(means[::2], clean[::2], means[1::2], clean[1::2]) > 3 * _PREDICTS


def _levels(clean: Array) -> Array:
    """Log-mel bands at their true level."""
    peak = np.log10(spectra.power_spectrogram(clean).max() + 1e-30) / 2
    return View((), MelAnalysis()).rows([Waveform(clean, RATE_HZ)])[0] + peak


def _reference(clean: Array, release: Release, view: View) -> Array:
    """Features of the clean recording at the release's own rate, and at their true level."""
    if isinstance(release, Waveform):
        return View((), view.analysis).rows(
            [Waveform(at_rate(Waveform(clean, RATE_HZ), release.rate_hz), release.rate_hz)]
        )[0]
    power = spectra.power_spectrogram(clean)
    step = max(1.0, spectra.FRAME_RATE_HZ / release.rate_hz)
    sums = np.cumsum(spectra.pad(power.astype(float), 1, 0), axis=0)
    # A frame may describe the stretch before it, around it or after it.
    sides = []
    for start in (-1, -0.5, 0):
        edges = (
            np.rint((np.arange(np.ceil(len(power) / step) + 1) + start) * step)
            .clip(0, len(power))
            .astype(int)
        )
        pooled = np.diff(sums[edges], axis=0).clip(0).astype(np.float32)
        (rows,) = View((), SpectrogramAnalysis()).rows([Spectrogram(pooled, spectra.FRAME_RATE_HZ / step)])
        sides += [rows, np.full((len(rows), 1), np.log10(pooled.max() + 1e-30) / 2)]
    return np.hstack(sides)


def _explained_share(references: Sequence[Array], features: Sequence[Array]) -> float:
    """Over all directions in which the features vary, each with the same weight."""
    known, new = (
        stacked(references[half::2], [narrowed(rows) for rows in features[half::2]]) for half in (0, 1)
    )
    white = whitener(known[1])
    return explained(known[0], known[1] @ white, new[0], new[1] @ white) if white.size else 0

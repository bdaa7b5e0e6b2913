"""Any release as features for a network, in the view that predicts the clean speech best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform, kind_of
from speechleak.base import cache
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.learning.analyses import FRAME_RATE_HZ, MEL_BANDS, MelAnalysis
from speechleak.learning.batches import Batch
from speechleak.learning.regression import explained, narrowed, stacked
from speechleak.learning.views import View, views_of
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.pairs import Pair, Replay, draw_pairs, replay_of, stretch

FITTED_S, VALIDATED_S = 100, 40
_TARGET = View((), MelAnalysis(24))
_QUANTILES = np.linspace(0.55, 0.98, 6)
# A later view must beat a plainer one by a share of its R², and by more where the score rests on few rows.
_MARGIN_SHARE, _MARGIN, _ORDERLESS_MARGIN = 0.06, 0.03, 0.2
_FOLLOWS, _ALIGNED, _PERFECT = 0.06, 0.22, 0.93
_EDGE_FRAMES = 2
_LONGEST_LAG, _ALIGNED_LAG = 150, 25  # In frames.


@dataclass(frozen=True, eq=False)
class FrontEnd:
    kind: tuple[object, ...]
    view: View
    shape: tuple[int, int]
    """A frame's layers and bands."""
    score: float
    """The share of the clean spectrogram's changes that its features predict, frame by frame."""
    lag: int
    """By how many frames they follow the speech."""
    perfect: bool
    """Its features are as good as those of the clean speech."""

    @classmethod
    def fit(
        cls,
        channel: Channel,
        train: Sequence[Utterance],
        validation: Sequence[Utterance],
        seed: int,
        bands: int = MEL_BANDS,
        key: str = "",
    ) -> FrontEnd:
        """Without validation speakers, views are compared on other excerpts of the training speakers.

        The choice is cached under `key`.
        """
        rng = rng_for(seed, "front end")
        fitted = draw_pairs(train, channel, FITTED_S, rng)
        return cls.for_pairs(
            fitted, draw_pairs(validation or train, channel, VALIDATED_S, rng), replay_of(channel), bands, key
        )

    @classmethod
    def for_pairs(
        cls,
        fitted: Sequence[Pair],
        validated: Sequence[Pair],
        replay: Replay | None = None,
        bands: int = MEL_BANDS,
        key: str = "",
    ) -> FrontEnd:
        releases, kind = [pair.release for pair in (*fitted, *validated)], kind_of(fitted[0].release)
        _check_kind(releases, kind)
        # The views that were fitted for the choice are not fitted again for the answer.
        tried, again = tee(views_of(fitted, replay, bands))
        best, score, lag, perfect = cache.decided(key, lambda: _chosen(tried, fitted, validated))
        view = next(islice(again, best, None))
        layers, bands = view.analysis([view.restore(releases[0])], "cpu").values.shape[2:]
        return cls(kind, view, (layers, bands), score, lag, perfect)

    @property
    def spectral(self) -> bool:
        return self.view.analysis.spectral

    @property
    def reads_audio(self) -> bool:
        return self.view.analysis.reads_audio

    @property
    def reads_plain_audio(self) -> bool:
        """What it restores is audio that any recogniser can take."""
        analysis = self.view.analysis
        return isinstance(analysis, MelAnalysis) and analysis == MelAnalysis(analysis.bands)

    @property
    def aligned(self) -> bool:
        """Each frame of its features stems from the same moment of the speech."""
        return self.score > _ALIGNED and abs(self.lag) <= _ALIGNED_LAG

    def __call__(self, release: Release) -> Array:
        return self.features([release], "cpu").rows()[0].numpy()

    def features(self, releases: Sequence[Release], device: str) -> Batch:
        _check_kind(releases, self.kind)
        return self.view.analysis(list(map(self.view.restore, releases)), device)


def _chosen(
    views: Iterable[View], fitted: Sequence[Pair], validated: Sequence[Pair]
) -> tuple[int, float, int, bool]:
    """The best view's place, score and lag, and whether it is perfect."""
    releases = [pair.release for pair in (*fitted, *validated)]
    # No view of slow frames can predict what happens within one.
    blur = max(1, round(FRAME_RATE_HZ / releases[0].rate_hz / stretch(fitted)))
    clean = _TARGET.rows([Waveform(pair.clean, RATE_HZ) for pair in (*fitted, *validated)])
    targets = [uniform_filter1d(frames, blur, axis=0) for frames in clean]

    split, changes, quantiles = len(fitted), _changes(targets), _quantiles(targets)

    def score(inputs: list[Array], wanted: list[Array], lag: int = 0) -> float:
        inputs, wanted = (
            [each[max(lag, 0) :] for each in inputs],
            [each[max(-lag, 0) :] for each in wanted],
        )
        return explained(*stacked(inputs[:split], wanted[:split]), *stacked(inputs[split:], wanted[split:]))

    lags, by_frame, orderless = [], [], []
    for view in views:
        rows = _changes(found := view.rows(releases))
        by_lag = {lag: score(rows, changes, lag) for lag in _likely_lags(rows[:split], changes[:split])}
        lags.append(max(by_lag, key=by_lag.__getitem__))
        by_frame.append(by_lag[lags[-1]])
        orderless.append(score(_quantiles(found), quantiles))
        if perfect := blur == 1 and by_frame[-1] > _PERFECT:
            break
    if perfect:
        best = len(lags) - 1
    elif max(by_frame) > _FOLLOWS:
        best = _best(by_frame, _MARGIN)
    else:  # Behind a shuffle no view follows the speech frame by frame.
        best = _best(orderless, _ORDERLESS_MARGIN)
    return best, float(by_frame[best]), lags[best], bool(perfect)


def _check_kind(releases: Sequence[Release], kind: tuple[object, ...]) -> None:
    if other := next((each for each in map(kind_of, releases) if each != kind), None):
        raise SpeechleakError(f"The releases are not all of one kind: {kind} and {other}.")


def _changes(recordings: Sequence[Array]) -> list[Array]:
    """Without each recording's mean, which tells of the microphone, and its ends, where even noise fades."""
    changes = [frames - frames.mean(axis=0) for frames in recordings]
    for frames in changes:
        frames[:_EDGE_FRAMES] = frames[-_EDGE_FRAMES:] = 0
    return changes


def _likely_lags(features: Sequence[Array], targets: Sequence[Array]) -> list[int]:
    """The delays at which the features correlate most with the speech's loudness, in either sense."""
    size = 1024
    products: Array = np.zeros(())
    for rows, wanted in zip(features, targets, strict=True):
        sides = (narrowed(rows[: size // 2], 16), wanted[: size // 2].mean(axis=1, keepdims=True))
        found, loudness = (np.fft.rfft(side, size, axis=0) for side in sides)
        products = products + found * loudness.conj()
    # Most recordings must still overlap with their features.
    earliest, latest = (
        min(_LONGEST_LAG, int(np.median(list(map(len, side)))) * 2 // 3) for side in (targets, features)
    )
    lags = np.arange(-earliest, latest + 1)
    strength = (np.fft.irfft(products, axis=0)[lags] ** 2).sum(axis=1)
    peaks = np.flatnonzero((strength == maximum_filter1d(strength, 9)) & (strength > 0.3 * strength.max()))
    return lags[peaks[np.argsort(-strength[peaks])[:3]]].tolist() or [0]


def _quantiles(recordings: Sequence[Array]) -> list[Array]:
    """How loud each band gets in a recording, beside the others: a description that ignores order."""
    found = np.stack([np.quantile(frames, _QUANTILES, axis=0) for frames in recordings])
    return list(found - found.mean(axis=0))


def _best(scores: Sequence[float], margin: float) -> int:
    """The first that comes within the margin of the highest. No prediction at all scores 0."""
    gains = np.nan_to_num(scores).clip(0)
    return int(np.argmax(gains >= (1 - _MARGIN_SHARE) * gains.max() - margin))

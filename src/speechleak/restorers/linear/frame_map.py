"""Undoing one linear map that is applied to every frame: a scrambler, a projection, a transform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, Waveform, mono
from speechleak.audio.resampling import at_rate
from speechleak.restorers.pairs import Pair

_MOST_INPUTS, _MOST_OUTPUTS = 1100, 4096
_SHORTEST_BLOCK = 32
_SEARCHED_SAMPLES = 2**15
_LEAST_CORRELATION = 0.3


@dataclass(frozen=True, eq=False)
class FrameMap:
    weights: Array
    """From a frame, with its two neighbours if it is narrow enough, to that frame's samples."""
    rate_hz: int

    @classmethod
    def fit(cls, pairs: Sequence[Pair]) -> FrameMap | None:
        """By least squares. Audio has no frames of its own, so their length is searched for."""
        first = pairs[0].release
        rate_hz = first.rate_hz if isinstance(first, Waveform) else RATE_HZ
        clean = [at_rate(Waveform(pair.clean, RATE_HZ), rate_hz) for pair in pairs]
        if isinstance(first, Waveform):
            period = _period(
                clean, [mono(each.samples) for pair in pairs if isinstance(each := pair.release, Waveform)]
            )
            hop = period * -(-_SHORTEST_BLOCK // period) * (period > 1)
        else:
            hop = round(RATE_HZ / first.rate_hz)
        if not _SHORTEST_BLOCK <= hop <= _MOST_OUTPUTS or _inputs(first, hop).shape[1] > _MOST_INPUTS:
            return None
        inputs, outputs = [], []
        for samples, pair in zip(clean, pairs, strict=True):
            rows, wanted = _inputs(pair.release, hop), spectra.sliding(samples, hop, hop)
            count, level = min(len(rows), len(wanted)), max(float(samples.std()), 1e-15)
            inputs.append(rows[:count] / level)
            outputs.append(wanted[:count] / level)
        known, wanted = np.concatenate(inputs, dtype=float), np.concatenate(outputs)
        gram = known.T @ known
        gram += (1e-9 * gram.diagonal().mean() + 1e-300) * np.eye(len(gram))
        return cls(np.linalg.solve(gram, known.T @ wanted).astype(np.float32), rate_hz)

    def __call__(self, release: Release) -> Release:
        return Waveform((_inputs(release, self.weights.shape[1]) @ self.weights).ravel(), self.rate_hz)


def _inputs(release: Release, hop: int) -> Array:
    if isinstance(release, Waveform):
        frames = spectra.pad(mono(release.samples), 0, -len(release.samples) % hop).reshape(-1, hop)
    else:
        frames = release.frames
    if 3 * frames.shape[1] > _MOST_INPUTS:
        return frames
    around = spectra.pad(frames, 1, 1)
    return np.hstack([around[:-2], frames, around[2:]])


def _period(clean: Sequence[Array], released: Sequence[Array]) -> int:
    """After how many samples the way in which release and speech agree repeats itself; 1 if it does not."""
    halves = np.zeros((2, _SEARCHED_SAMPLES + _MOST_INPUTS))
    for number, (before, after) in enumerate(zip(clean, released, strict=True)):
        count = min(len(before), len(after), _SEARCHED_SAMPLES)
        agreement = np.sign(before[:count]) * np.sign(after[:count])
        halves[number % 2, :count] += agreement - agreement.mean()
    # Two halves of the pairs share the pattern but not the noise, so a longer period gains nothing by chance.
    strengths, correlations = np.zeros((2, _MOST_INPUTS + 1))
    for period in range(2, _MOST_INPUTS + 1):
        one, other = halves[:, : _SEARCHED_SAMPLES // period * period].reshape(2, -1, period).mean(axis=1)
        strengths[period] = one @ other / period
        correlations[period] = one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-30)
    period = int(np.argmax(strengths >= 0.85 * strengths.max()))
    return period if correlations[period] > _LEAST_CORRELATION else 1

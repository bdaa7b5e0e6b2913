"""Evidence that one block continues another."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.prediction import burg
from speechleak.audio.releases import Array
from speechleak.restorers.unshred.background import Background
from speechleak.restorers.unshred.grouping import like_sounding

# Samples averaged into one, values fitted, and predictor order. Fine scales follow formants across a
# join, middle ones the pitch, and the coarsest the hum and rumble that bridge a pause.
_SCALES = ((1, 96, 10), (1, 512, 32), (4, 200, 40), (20, 160, 16))
_BACKGROUND_SCALES = ((1, 1024, 128), (8, 400, 64), (32, 250, 24))
_HORIZONS = (2, 8, 24)
_FRAME, _FRAMES_AT_EDGE, _BANDS = 256, 5, 24
_QUIET = 1e-9
_QUIETEST_SHARE = 0.25


@dataclass(frozen=True)
class _Predictor:
    """Linear predictors fitted to one edge of every block, at one scale."""

    inner: Array
    """Blocks × horizon × (horizon + 1): from another block's first values, and a 1, to errors."""
    usual: Array
    """The mean squared error within the block itself."""
    opening: Array
    """(Horizon + 1) × blocks: this edge as another block's predictor meets it, and a row of ones."""

    @classmethod
    def fit(cls, blocks: Array, merged: int, length: int, order: int) -> _Predictor:
        horizon = _HORIZONS[-1]
        edge = _averaged(blocks, merged, length, order + horizon)
        filters = burg(edge, order)
        errors = np.einsum(
            "tbk,bk->bt",
            spectra.sliding(spectra.pad(edge.T[-4 * order :], 0, horizon), order + 1, 1),
            filters[:, ::-1],
        )
        lags = np.arange(horizon)[:, None] - np.arange(horizon)
        response = spectra.pad(filters.T, 0, horizon).T[:, lags] * (lags >= 0)
        return cls(
            np.concatenate([response, errors[:, -horizon:, None]], axis=2),
            (errors[:, :-horizon] ** 2).mean(axis=1) + _QUIET,
            np.concatenate([edge.T[: -horizon - 1 : -1], np.ones((1, len(blocks)), np.float32)]),
        )

    def surprise(self, rows: Array, columns: Array) -> Array:
        """Own blocks × horizons × other blocks: the summed squared error of predicting them."""
        inner, opening = self.inner[rows], self.opening[:, columns]
        errors = (inner.reshape(-1, inner.shape[2]) @ opening).reshape(*inner.shape[:2], -1)
        errors *= errors
        spans = np.arange(_HORIZONS[-1]) < np.array(_HORIZONS)[:, None]
        means = (spans / spans.sum(axis=1, keepdims=True)).astype(np.float32) @ errors
        return np.log((means + _QUIET) / self.usual[rows, None, None])


@dataclass(frozen=True)
class Edges:
    """The ends of blocks. A start is described as the end of the reversed block."""

    predictors: list[_Predictor]
    spectra: Array
    """Blocks × views × bands: levels at the edge, further in, and over the whole block."""
    features: Array
    """Blocks × values: all that is known of each edge on its own."""

    @classmethod
    def of(cls, blocks: Array, filled: Array) -> Edges:
        predictors = [_Predictor.fit(blocks, *scale) for scale in _SCALES]
        reach = max(min(blocks.shape[1], 16 * _FRAME), (_FRAMES_AT_EDGE + 1) * _FRAME // 2)
        inwards = _ending(blocks, reach)[:, ::-1].T
        near = spectra.sliding(inwards, _FRAME, _FRAME // 2)[:_FRAMES_AT_EDGE]
        bands = spectra.mel_filters(_BANDS, _FRAME // 2 + 1)
        views = (
            np.concatenate(
                [
                    spectra.frame_power(inwards[None, : _FRAME // 4].swapaxes(1, 2), _FRAME),
                    spectra.frame_power(near, _FRAME, spectra.HANN),
                    spectra.frame_power(spectra.sliding(inwards, _FRAME, _FRAME), _FRAME, spectra.HANN).mean(
                        axis=0, keepdims=True
                    ),
                ]
            )
            @ bands
        )
        levels = np.log(views.swapaxes(0, 1) + _QUIET) / 4 + 1.5
        own = [np.log(predictor.usual) / 4 + 1.5 for predictor in predictors]
        size = np.full(len(blocks), np.log(blocks.shape[1] / 2000))
        features = np.column_stack([levels.reshape(len(blocks), -1), *own, size, np.log(filled) / 2])
        return cls(predictors, levels, features.astype(np.float32))


class Evidence:
    """About a set of blocks. Their level does not matter, and a short block is filled by its mirror image."""

    def __init__(self, blocks: list[Array], size: int = 0) -> None:
        """With `size`, only so much of each edge counts, and a short block is not taken for the last."""
        filled = np.ones(len(blocks)) if size else np.array(list(map(len, blocks))) / max(map(len, blocks))
        size = size or max(map(len, blocks))
        level = np.sqrt(
            sum(float(block @ block) for block in blocks) / sum(max(size, len(b)) for b in blocks)
        )
        forwards, backwards = (
            np.concatenate([_ending(block[None, ::direction], size) for block in blocks])
            / np.float32(max(level, 1e-20))
            for direction in (1, -1)
        )
        self.edges = Edges.of(np.concatenate([forwards, backwards]), np.tile(filled, 2))
        self.ends, self.starts = slice(len(blocks)), slice(len(blocks), None)
        self._levels = self.edges.spectra.mean(axis=2).T
        self._shapes = self.edges.spectra.swapaxes(0, 1) - self._levels[..., None]
        self._averaged = [
            (
                _averaged(forwards, merged, length, 16),
                _averaged(backwards, merged, length, 16)[:, ::-1].copy(),
            )
            for merged, length, _ in _BACKGROUND_SCALES
        ]

    def groups(self) -> Iterator[Group]:
        found = like_sounding(self._averaged[0][0])
        # A group that was chosen by its sound has no louder blocks to leave out.
        share = _QUIETEST_SHARE if len(found) == 1 else 1
        for blocks in found:
            backgrounds = [
                Background.fit(ends[blocks], starts, order, share)
                for (ends, starts), (_, _, order) in zip(self._averaged, _BACKGROUND_SCALES, strict=True)
            ]
            yield Group(self, blocks, backgrounds)

    @property
    def features(self) -> tuple[Array, Array]:
        """Of the ends, and of the starts."""
        return self.edges.features[self.ends], self.edges.features[self.starts]

    def spectral_changes(self, ends: Array, starts: Array, which: list[int]) -> tuple[Array, Array]:
        """Views × ends × starts: in the level, and in the spectrum's shape."""
        views = np.array(which)[:, None]
        before, after = (self._levels[views, side] for side in (ends, starts))
        step = before[:, :, None] - after[:, None]
        before, after = (self._shapes[views, side] for side in (ends, starts))
        distance = (
            np.vecdot(before, before)[:, :, None]
            + np.vecdot(after, after)[:, None]
            - 2 * before @ after.swapaxes(1, 2)
        )
        return np.log(np.abs(step) + 0.03), np.log(distance.clip(0) + 0.03)


@dataclass(frozen=True)
class Group:
    """Blocks whose ends sound alike. Rows count within the group, and columns among all blocks."""

    evidence: Evidence
    blocks: Array
    backgrounds: list[Background]

    def cues(self, rows: Array, columns: Array) -> Array:
        """Cues × rows × columns, for each block of the rows being followed by each of the columns."""
        cues = [background.cues(rows, columns) for background in self.backgrounds]
        ends, starts = self.blocks[rows], columns + self.evidence.starts.start
        for predictor in self.evidence.edges.predictors:
            cues.append(predictor.surprise(ends, starts).transpose(1, 0, 2))
            cues.append(predictor.surprise(starts, ends).transpose(1, 2, 0))
        return np.concatenate([*cues, *self.evidence.spectral_changes(ends, starts, [0, 1, -1])]).clip(-8, 8)

    def rough_scores(self, rows: Array) -> Array:
        """Rows × blocks, from the cues that are cheap for all pairs. The weights fit true joins."""
        columns = np.arange(first_start := self.evidence.starts.start)
        ratio, cancelling = self.backgrounds[0].cues(rows, columns)
        step, distance = self.evidence.spectral_changes(self.blocks[rows], columns + first_start, [0, 1])
        return 1.4 * ratio.clip(-8, 8) - 0.3 * cancelling - 0.8 * step[0] - 2 * distance[0] - 3 * distance[1]


def _averaged(blocks: Array, merged: int, most: int, fewest: int) -> Array:
    """The blocks' last values at a lower rate. A proper low-pass filter would reach across the edge."""
    count = min(most, max(blocks.shape[1] // merged, fewest))
    ending = _ending(blocks, count * merged)
    return (
        ending
        if merged == 1
        else ending.reshape(len(blocks), count, merged) @ np.full(merged, 1 / merged, np.float32)
    )


def _ending(blocks: Array, count: int) -> Array:
    missing = count - blocks.shape[1]
    return blocks[:, -count:] if missing <= 0 else np.pad(blocks, ((0, 0), (missing, 0)), "symmetric")

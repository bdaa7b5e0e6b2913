"""Where a shredded recording was cut."""

from collections.abc import Iterator

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.prediction import burg
from speechleak.audio.releases import Array, Waveform, mono
from speechleak.base.errors import SpeechleakError

SHORTEST_S, LONGEST_S = 0.01, 2.0
_SIDE, _ORDER = 96, 12
_MOST_CUTS, _DOUBT = 3, 4.0
SEARCHED_S = 40
# In standard deviations. The best of all lengths reaches about 6 on audio that is not shredded.
_CONVINCING = 8.0


def cuts(samples: Array, block: int) -> Iterator[tuple[list[Array], int | None]]:
    """The plausible ways to cut: the blocks, and which of them is the short one that ended the recording.

    Cuts lie on multiples of the block length up to the short block, and `rest` samples later from there on.
    """
    count, rest = divmod(len(samples), block)
    starts = np.arange(count + 1) * block
    if not rest:
        yield np.split(samples, starts[1:-1]), None
        return
    evidence = breaks(mono(samples), np.append(starts[1:], starts[:-1] + rest))
    by_place = totals(evidence[:count], evidence[count:])
    for short in np.argsort(-by_place, kind="stable")[:_MOST_CUTS]:
        if by_place[short] >= by_place.max() - _DOUBT:
            yield np.split(samples, np.append(starts[1 : short + 1], starts[short:-1] + rest)), int(short)


def totals(early: Array, late: Array) -> Array:
    """The evidence for each place of the short block: early cuts before it, late ones after it."""
    return np.concatenate([[0], np.cumsum(early - late)]) + late.sum()


def breaks(samples: Array, places: Array) -> Array:
    """How much worse than usual the samples just across each place are predicted, from either side."""
    around = spectra.centred(samples / max(float(np.abs(samples).max()), 1e-20), 2 * _SIDE, 1)[places]
    around = np.concatenate([around, around[:, ::-1]])
    filters = burg(around[:, :_SIDE], _ORDER)
    errors = (
        np.einsum("tbk,bk->bt", spectra.sliding(around.T[: _SIDE + 3], _ORDER + 1, 1), filters[:, ::-1]) ** 2
        + 1e-12
    )
    usual = errors[:, :-3].mean(axis=1)
    surprise = np.log1p(errors[:, -3] / usual) + np.log1p(errors[:, -3:].mean(axis=1) / usual)
    return surprise.reshape(2, -1).sum(axis=0)


def estimate_block_ms(opening: Waveform, whole_s: float) -> float:
    """The block length whose cuts fall on the sharpest breaks, given a recording's opening and its length."""
    rate_hz = opening.rate_hz
    heard, length = mono(opening.samples[: SEARCHED_S * rate_hz]), round(whole_s * rate_hz)
    sharpness = _sharpness(heard)
    best_length, best = 0, 0.0
    for block in range(
        max(8, round(SHORTEST_S * rate_hz)), min(round(LONGEST_S * rate_hz), len(heard) // 2) + 1
    ):
        early, late = sharpness[block::block], sharpness[length % block :: block]
        count = min(len(early), len(late))
        if (evidence := totals(early[:count], late[:count]).max() / np.sqrt(max(1, count))) > best:
            best_length, best = block, evidence
    if best < _CONVINCING:
        raise SpeechleakError(
            "No block length stands out: the audio is short, or not shredded. Give one with --block."
        )
    return 1000 * best_length / rate_hz


def _sharpness(samples: Array) -> Array:
    """A cheap `breaks` for every sample, standardised: one predictor serves each stretch of the audio."""
    stretch = 4 * _SIDE
    scaled = samples / max(float(np.abs(samples).max()), 1e-20)
    sides = []
    for signal in (scaled, scaled[::-1]):
        rows = spectra.sliding(spectra.pad(signal, stretch, _SIDE), stretch + _SIDE, _SIDE)
        filters = burg(rows[:, :stretch], _ORDER)
        errors = np.einsum(
            "tbk,bk->bt", spectra.sliding(rows.T[-2 * _SIDE - _ORDER :], _ORDER + 1, 1), filters[:, ::-1]
        )
        energy = errors.astype(float) ** 2 + 1e-12
        sums = energy.cumsum(axis=1)
        recent = (sums[:, _SIDE - 1 : -1] - sums[:, _SIDE - 25 : -25]) / 24
        sides.append(np.log1p(energy[:, _SIDE:] / (recent + 1e-12)).ravel()[: len(signal)])
    both = sides[0] + np.roll(sides[1][::-1], 1)
    both[:_SIDE] = both[-_SIDE:] = both.mean()
    return (both - both.mean()) / max(both.std(), 1e-9)

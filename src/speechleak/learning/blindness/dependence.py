"""Signs of the speech in a release's raw numbers, whatever they mean."""

import zlib
from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from speechleak.audio.releases import Array

_MOST_VALUES = 2**16
_SHORTEST_REPEAT = 256
_DEVIATIONS = 9
_COMPRESSED_VALUES = 1024


def identification(first: Sequence[Array], second: Sequence[Array]) -> float:
    """How often two versions of one recording are nearer to each other than to another's. Chance is 0.5."""
    one, other = _matrices(first, second)
    return _nearer(-_distances(one - one.mean(axis=0), other - other.mean(axis=0)))


def raw_identification(first: Sequence[Array], second: Sequence[Array]) -> float:
    """The same for releases: by their values, bits, lengths or differences, whichever tells most."""
    lengths = [[np.array([len(each)]) for each in side] for side in (first, second)]
    one, other = (_bits(side) for side in _matrices(first, second))
    by_bits = -np.stack([np.bitwise_count(row ^ other).sum(axis=1, dtype=int) for row in one])
    by_difference = (_nearer(-_compressed_sizes(how, one, other)) for how in (np.subtract, np.bitwise_xor))
    return max(identification(first, second), identification(*lengths), _nearer(by_bits), *by_difference)


def holds_its_randomness(first: Sequence[Array], second: Sequence[Array]) -> bool:
    """Whether some value follows the randomness and never the speech, as a key in the release would.

    The two releases of each pair are of different speech, under one randomness.
    """
    count = min(each.size for each in (*first, *second))
    one, other = (matrix[:, :count] for matrix in _matrices(first, second))
    return bool(((one == other).all(axis=0) & (one != one[0]).any(axis=0)).any())


def low_bits_outlast_noise(first: Sequence[Array], second: Sequence[Array]) -> bool:
    """Whether two releases of one recording agree in their lowest bit where noise sets them far apart."""
    one, other = (_bits(side) for side in _matrices(first, second))

    def agreement(other: Array) -> tuple[float, int]:
        apart = np.abs(one.astype(int) - other) > 16
        return float(((one ^ other) & 1 == 0)[apart].sum() / max(1, apart.sum())), int(apart.sum())

    (own, count), (others, _) = agreement(other), agreement(np.roll(other, 1, axis=0))
    return one.dtype == np.int16 and (own - others) * np.sqrt(count) > _DEVIATIONS


def repeats(releases: Sequence[Array]) -> bool:
    """Whether a stretch recurs, within one release or in another. Under a sound key none ever does."""
    # Magnitudes, since the speech may flip the signs of a key that it is combined with.
    return _has_peak(np.diff(np.abs(_stream(releases).astype(float))), _SHORTEST_REPEAT)


def has_a_pattern(releases: Sequence[Array]) -> bool:
    """Whether they have an order that neither noise nor anything under a sound key has."""
    bits = _bits(stream := _stream(releases))
    in_low_bits = bits.dtype == np.int16 and _has_peak((bits & 1).astype(float), 1)
    return in_low_bits or repeats(releases) or _predictable(stream[:_MOST_VALUES])


def _predictable(stream: Array) -> bool:
    """Whether three values give away the next, as those of a chaotic map do."""
    if len(stream) < 4 * _SHORTEST_REPEAT:
        return False
    known, new = np.array_split(sliding_window_view(stream.astype(float), 4), 2)
    known = np.unique(known, axis=0)  # A tree is slow to search among equal points.
    nearest = KDTree(known[:, :-1]).query(new[:, :-1])[1]
    return bool(np.mean((known[nearest, -1] - new[:, -1]) ** 2) < 0.01 * stream.var())


def _compressed_sizes(difference: np.ufunc, one: Array, other: Array) -> Array:
    """Of every pair's difference. A short key leaves a simple one between two releases of a recording."""
    part = slice(one.shape[1] // 2, one.shape[1] // 2 + _COMPRESSED_VALUES)
    differences = difference(one[:, None, part], other[:, part].astype(one.dtype))
    return np.array([[len(zlib.compress(each, 1)) for each in row] for row in differences])


def _stream(releases: Sequence[Array]) -> Array:
    return np.concatenate([each.ravel()[:_MOST_VALUES] for each in releases])


def _has_peak(stream: Array, shortest_lag: int) -> bool:
    if len(stream) < 4 * _SHORTEST_REPEAT or not stream.std():
        return False
    standard = (stream - stream.mean()) / stream.std()
    size = scipy.fft.next_fast_len(2 * len(stream), real=True)
    # Set against the products' own size, since noise of changing level has larger ones at some lags.
    sums, squares = (
        scipy.fft.irfft(np.abs(scipy.fft.rfft(part, size)) ** 2, size)[shortest_lag : len(stream)]
        for part in (standard, standard**2)
    )
    return bool((np.abs(sums) > _DEVIATIONS * np.sqrt(squares.clip(1))).any())


def _matrices(*sides: Sequence[Array]) -> list[Array]:
    """Recordings × values. Short ones are filled with zeros."""
    count = min(_MOST_VALUES, max(each.size for side in sides for each in side))
    matrices = [np.zeros((len(side), count), np.float32) for side in sides]
    for matrix, side in zip(matrices, sides, strict=True):
        for row, each in zip(matrix, side, strict=True):
            row[: each.size] = each.ravel()[:count]
    return matrices


def _bits(values: Array) -> Array:
    """As 16-bit numbers if they are such, whole or scaled to ±1, and else as the bits of floats."""
    for scale in (1, 2**15, 2**15 - 1):
        scaled = values * np.float32(scale)
        if np.abs(scaled).max() <= 2**16 and np.abs(scaled - np.rint(scaled)).max() < (
            0.02 if scale > 1 else 1e-30
        ):
            return np.rint(scaled).astype(np.int32).astype(np.int16)
    return values.astype(np.float32).view(np.uint32)


def _distances(one: Array, other: Array) -> Array:
    one, other = one.astype(float), other.astype(float)
    squares = (one**2).sum(axis=1)[:, None] + (other**2).sum(axis=1)
    return np.round((squares - 2 * one @ other.T) / (squares.max() + 1e-300), 12)


def _nearer(nearness: Array) -> float:
    """Ties count half."""
    signs = np.sign(nearness.diagonal()[:, None] - nearness)
    return 0.5 + float(signs.sum()) / (2 * len(signs) * max(1, len(signs) - 1))

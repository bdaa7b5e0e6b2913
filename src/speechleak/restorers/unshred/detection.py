"""Recognising a shuffle of blocks by what it does to known speech."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy.fft

from speechleak.audio.releases import RATE_HZ, Array, Waveform, mono
from speechleak.audio.resampling import at_rate
from speechleak.obfuscations.shred import Shred
from speechleak.restorers.pairs import Pair

_EXCERPT_S, _EXCERPTS = 0.008, 24
_LEAST_SAMPLES = 12
_MATCH = 0.95
_LEAST_SHARE = 0.25


def observed_shred(pairs: Sequence[Pair]) -> Shred | None:
    """The shuffle, if most of a release is found in its recording, in blocks whose shifts differ."""
    audio = [(pair.clean, pair.release) for pair in pairs if isinstance(pair.release, Waveform)]
    if not audio:
        return None
    rate_hz = audio[0][1].rate_hz
    found = [
        _origins(at_rate(Waveform(clean, RATE_HZ), rate_hz), mono(each.samples), rate_hz)
        for clean, each in audio
    ]
    shifts = [places[:, 1] - places[:, 0] for places in found if len(places)]
    moved = sum(np.sum(np.abs(each - np.sort(each)[len(each) // 2]) > 2) for each in shifts)
    matched = sum(map(len, shifts))
    if matched < _LEAST_SHARE * _EXCERPTS * len(audio) or moved < _LEAST_SHARE * matched:
        return None
    # Between two blocks the shift changes by a whole number of blocks, give or take a short last one.
    changes = [int(change) for each in shifts for change in np.abs(np.diff(each)) if change]
    block = _common_divisor(np.array(changes))
    if block is None or 1000 * block < rate_hz:
        return None
    places = np.concatenate(found)
    block_ms = 1000 * block / rate_hz
    # The smallest buffer that no sample leaves, if the recordings are long enough to show one.
    for count in range(2, int(places.max() / block / 1.5) + 1):
        if np.mean(places[:, 0] // (count * block) == places[:, 1] // (count * block)) > 0.98:
            return Shred(block_ms, f"{count * block_ms:.6f}ms")
    return Shred(block_ms)


def _origins(clean: Array, released: Array, rate_hz: int) -> Array:
    """Excerpts × 2: where a loud excerpt of the release lies, and where it came from."""
    size = max(_LEAST_SAMPLES, round(_EXCERPT_S * rate_hz))
    if min(len(clean), len(released)) < 2 * size:
        return np.zeros((0, 2), int)
    excerpts = released[: len(released) // size * size].reshape(-1, size).astype(float)
    # The loudest of each stretch, so that they are spread over the whole release.
    energies = (excerpts**2).sum(axis=1)
    chosen = [
        part[energies[part].argmax()]
        for part in np.array_split(np.arange(len(excerpts)), min(_EXCERPTS, len(excerpts)))
    ]
    fft = scipy.fft.next_fast_len(len(clean) + size, real=True)
    products = scipy.fft.irfft(
        scipy.fft.rfft(clean.astype(float), fft) * scipy.fft.rfft(excerpts[chosen], fft).conj(), fft
    )
    running = np.cumsum(np.append(0, clean.astype(float) ** 2))
    local = running[size:] - running[:-size] + 1e-9 * running[-1]
    matches = np.abs(products[:, : len(local)]) / np.sqrt(local * energies[chosen, None] + 1e-300)
    return (np.column_stack([np.array(chosen) * size, matches.argmax(axis=1)]) + size // 2)[
        matches.max(axis=1) > _MATCH
    ]


def _common_divisor(changes: Array) -> int | None:
    """The largest length that divides about as many of the changes as any does beyond chance."""
    lengths = np.array(
        [length for length, _ in Counter([*changes, *np.gcd(changes[1:], changes[:-1])]).most_common(200)]
    )
    shares = (changes % lengths[:, None] == 0).mean(axis=1) - 1 / lengths
    return int(lengths[shares >= 0.9 * shares.max()].max()) if shares.max() > _LEAST_SHARE else None

"""Turning back the pieces that `reverse:pauses` played backwards."""

import numpy as np

from speechleak.audio import spectra
from speechleak.audio.releases import Array, Waveform, mono, with_values
from speechleak.obfuscations.method import in_samples
from speechleak.obfuscations.reverse import BELOW_DB, WINDOW_MS
from speechleak.obfuscations.splice import HOP_MS, frame_power
from speechleak.restorers.unshred.grid import breaks

# A break counts for a cut from this sharpness on, and up to twice that.
_BREAK = 8
_BY_DB, _CLEAR_DB = 0.7, 5


def unreverse(release: Waveform) -> Waveform:
    size, hop = in_samples(WINDOW_MS, release.rate_hz), in_samples(HOP_MS, release.rate_hz)
    windows = np.split(release.samples, range(size, len(release.samples), size))
    pieces = (piece for window in windows for piece in np.split(window, _cuts(mono(window), hop)))
    return with_values(release, np.concatenate([piece[::-1] for piece in pieces]))


def _cuts(samples: Array, hop: int) -> list[int]:
    """Loud and quiet pieces take turns, and the waveform breaks between them. Viterbi weighs both."""
    if len(samples) <= hop or not samples.any():
        return []
    power = spectra.pad(samples.astype(float) ** 2, 0, -len(samples) % hop).reshape(-1, hop).mean(axis=1)
    above_db = 10 * np.log10(power / frame_power(samples, hop).max() + 1e-10) + BELOW_DB
    by_level = np.outer(_BY_DB * above_db.clip(-_CLEAR_DB, _CLEAR_DB), [0, 1])
    places = np.arange(hop, len(samples), hop)
    scores, switches = by_level[0], []
    for level, sharpness in zip(by_level[1:], breaks(samples, places).clip(max=2 * _BREAK), strict=True):
        switched = scores[::-1] + sharpness - _BREAK
        switches.append(switched > scores)
        scores = np.maximum(switched, scores) + level
    loud, cuts = int(scores.argmax()), []
    for place, switch in zip(places[::-1].tolist(), switches[::-1], strict=True):
        if switch[loud]:
            cuts.append(place)
            loud = 1 - loud
    return cuts[::-1]

"""Reassembly of pieces of unequal length, as `splice` makes them."""

import numpy as np

from speechleak.audio.releases import Array, Waveform, mono, with_values
from speechleak.obfuscations.method import in_samples
from speechleak.obfuscations.splice import HOP_MS
from speechleak.restorers.unshred.grid import breaks, totals
from speechleak.restorers.unshred.joins import likely_joins
from speechleak.restorers.unshred.tour import best_order

# A needless cut is joined again, but a missing one stays. So even a faint break counts as a cut.
_FAINTEST_BREAK = 1.3
# The log-odds that there was no cut after all, and how they fall as the break gets sharper.
_UNCUT, _UNCUT_BY_BREAK = 12, -0.6
_EDGE = 1600


def unsplice(release: Waveform) -> Waveform:
    """Every sample of the release, in the order that joins best."""
    heard = mono(release.samples)
    cuts, sharpness = _cuts(heard, in_samples(HOP_MS, release.rate_hz))
    if not len(cuts):
        return release
    joins = likely_joins(np.split(heard, cuts), _EDGE, _UNCUT + _UNCUT_BY_BREAK * sharpness)
    pieces = np.split(release.samples, cuts)
    return with_values(release, np.concatenate([pieces[index] for index in best_order(joins, None)[0]]))


def _cuts(samples: Array, hop: int) -> tuple[Array, Array]:
    """Where the waveform breaks, and how sharply.

    Only the piece that ended the recording is not whole hops long. So cuts lie on one grid before that piece,
    and on another after it.
    """
    count, rest = divmod(len(samples), hop)
    if not count:
        return np.zeros(0, int), np.zeros(0)
    grids = np.arange(count) * hop + np.array([[hop], [rest]])
    sharpness = breaks(samples, grids.ravel()).reshape(2, -1) - _FAINTEST_BREAK
    late = np.arange(count) >= totals(*sharpness.clip(0)).argmax()
    places, sharpness = np.where(late, grids[1], grids[0]), np.where(late, sharpness[1], sharpness[0])
    # In a release of whole hops, the two grids meet in one place.
    cut = (sharpness > 0) & (np.diff(places, prepend=0) > 0) & (places < len(samples))
    return places[cut], sharpness[cut]

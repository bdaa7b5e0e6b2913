"""Ways in which audio can keep all of its speech, and still give a spectrogram that shows none."""

from collections.abc import Sequence

import numpy as np
import scipy.fft

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Waveform
from speechleak.audio.resynthesis import at_rate
from speechleak.learning.batches import Batch

_LONG_WINDOW = 1024
_HIDDEN_DB = 35
_DEEPEST_DB = 140


def lies_above_speech(releases: Sequence[Waveform]) -> bool:
    """Whether resampling to 16 kHz would lose most of the energy."""
    whole = sum(np.square(release.samples, dtype=float).sum() / release.rate_hz for release in releases)
    return sum(np.square(at_rate(release), dtype=float).sum() for release in releases) / RATE_HZ < whole / 2


def headroom_db(clean: Sequence[Array], heard: Sequence[Array]) -> float:
    """How far a burst, such as a beep, stands above the speech, which would sink below a floor set by it."""
    excess = float(np.median(list(map(_crest_db, heard))) - np.median(list(map(_crest_db, clean))))
    return excess if excess > _HIDDEN_DB else 0


def _crest_db(samples: Array) -> float:
    energies = np.square(spectra.centred(samples, spectra.HOP, spectra.HOP), dtype=float).sum(axis=1)
    sounding = energies[energies > 0]
    return -float(np.percentile(spectra.decibels(sounding, _DEEPEST_DB), 75)) if len(sounding) else 0


def equaliser(clean: Sequence[Array], heard: Sequence[Array]) -> Array | None:
    """Gains that undo a fixed filter. What it merely made quiet would otherwise sink below the floor."""
    before_db = spectra.decibels(_mean_spectrum(clean), 70)
    after_db = spectra.decibels(_mean_spectrum(heard), _DEEPEST_DB)
    loss_db = before_db - after_db
    loss_db = (loss_db - np.median(loss_db[after_db > after_db.max() - 10])).clip(0)
    # Bands that the clean speech lacks say nothing about the filter.
    loss_db[before_db < -65] = 0
    return 10 ** (loss_db / 20) if np.percentile(loss_db, 80) > _HIDDEN_DB else None


def equalised(samples: Array, gains: Array | None) -> Array:
    """On the host, in double precision, which not every device has: the gains reach 140 dB."""
    if gains is None:
        return samples
    size = scipy.fft.next_fast_len(len(samples) + _LONG_WINDOW, real=True)
    finer = np.interp(np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(gains)), gains)
    return scipy.fft.irfft(scipy.fft.rfft(samples.astype(float), size) * finer, size)[: len(samples)]


def _mean_spectrum(recordings: Sequence[Array]) -> Array:
    alone = (Batch.of([samples], "cpu") for samples in recordings)
    powers = (samples.power(_LONG_WINDOW, _LONG_WINDOW // 2, _LONG_WINDOW).zeroed[0] for samples in alone)
    return np.sum([power.sum(dim=0).numpy() for power in powers], axis=0)

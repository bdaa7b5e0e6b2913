"""Sound from a release: from its spectrum where that is known, and else from the front end's best view."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from safetensors.torch import load_file

from speechleak.audio import spectra
from speechleak.audio.releases import RATE_HZ, Array, Release, Spectrogram, Waveform, mixed_down
from speechleak.audio.resampling import at_rate
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.learning.analyses import MEL_BANDS, SpectrogramAnalysis
from speechleak.learning.batches import Batch
from speechleak.learning.enhancement.network import WEIGHTS, EnhancementNet, VocoderInput
from speechleak.learning.enhancement.vocoder import synthesise
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.mel_estimation import MelEstimator, estimator_for
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.pairs import Pair, draw_pairs

_CLEAR_ENOUGH = 0.8
_PROBED_S, _LOST_DB, _LOST_SHARE = 10, 25, 0.3


def from_spectrogram(spectrogram: Spectrogram) -> Waveform:
    return _estimated(SpectrogramAnalysis()([spectrogram], "cpu"))


class Enhancer:
    """For audio, and for frames of an unknown kind."""

    def __init__(self, channel: Channel, speech: Sequence[Utterance]) -> None:
        self.front_end = FrontEnd.fit(
            channel, speech, (), 0, key=channel.key and fingerprint("enhance", channel.key)
        )
        self.estimator = estimator_for(self.front_end, channel, speech, 0)
        pairs = draw_pairs(speech, channel, _PROBED_S, rng_for("bandwidth"))
        # An estimate sounds artificial, and helps audio only where bands are missing.
        self.extends = self.front_end.aligned and self.front_end.score < _CLEAR_ENOUGH and _lacks_bands(pairs)

    def __call__(self, release: Release) -> Waveform:
        front_end = self.front_end
        restored = front_end.view.restore(release)
        audio = mixed_down(restored) if isinstance(restored, Waveform) else None
        if audio and not self.extends:
            return Waveform(at_rate(audio), RATE_HZ)
        low_band = audio if audio and audio.rate_hz < RATE_HZ else None
        return _estimated(front_end.features([release], "cpu"), self.estimator, low_band)


def _lacks_bands(pairs: Sequence[Pair]) -> bool:
    def levels_db(recordings: list[Array]) -> Array:
        power = spectra.power_spectrogram(np.concatenate(recordings), shape=spectra.HANN).mean(axis=0)
        return spectra.decibels(power @ spectra.mel_filters(MEL_BANDS), 120)

    if not (
        audio := [at_rate(mixed_down(pair.release)) for pair in pairs if isinstance(pair.release, Waveform)]
    ):
        return False
    kept_db = levels_db(audio) - levels_db([pair.clean for pair in pairs])
    return bool(np.mean(kept_db < kept_db.max() - _LOST_DB) > _LOST_SHARE)


def _estimated(
    features: Batch, estimator: MelEstimator | None = None, low_band: Waveform | None = None
) -> Waveform:
    with torch.no_grad():
        levels, lengths = features.padded()
        found = _network()(estimator(levels, lengths) if estimator else levels, lengths)
    return Waveform(
        synthesise(VocoderInput(*(part[0, : features.lengths[0]] for part in found)), low_band), RATE_HZ
    )


@cache
def _network() -> EnhancementNet:
    with torch.random.fork_rng([]):  # Making it must not alter what a seeded model draws next.
        net = EnhancementNet().eval()
    net.load_state_dict(load_file(WEIGHTS))
    return net

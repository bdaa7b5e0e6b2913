"""Log-mel bands estimated from frames of any kind, so that a model that knows speech can read those too."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from speechleak.audio.releases import RATE_HZ, Waveform
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import Utterance
from speechleak.learning.analyses import TOP, MelAnalysis
from speechleak.learning.front_end import FrontEnd
from speechleak.learning.layers import within
from speechleak.learning.regression import ridge, stacked
from speechleak.learning.views import View
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.pairs import Pair, draw_pairs

_FITTED_S = 100


class MelEstimator(nn.Module):
    """A linear map, fitted by ridge regression."""

    weights: Tensor
    offset: Tensor

    def __init__(self, view: View, pairs: Sequence[Pair], lag: int = 0) -> None:
        super().__init__()
        found = [rows[max(lag, 0) :] for rows in view.rows([pair.release for pair in pairs])]
        clean = View((), MelAnalysis()).rows([Waveform(pair.clean, RATE_HZ) for pair in pairs])
        wanted = [rows[max(-lag, 0) :] for rows in clean]
        # Without each recording's mean, which holds its gain.
        changes = stacked(*([rows - rows.mean(axis=0) for rows in side] for side in (found, wanted)))
        weights = ridge(changes[0], changes[1])
        inputs, targets = stacked(found, wanted)
        self.register_buffer("weights", torch.from_numpy(weights).float())
        self.register_buffer("offset", torch.from_numpy((targets - inputs @ weights).mean(axis=0)).float())

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Scaled as `MelAnalysis` scales them."""
        inside = within(lengths, features.shape[1])[..., None]
        with torch.autocast(features.device.type, enabled=False):
            levels = (features @ self.weights + self.offset).masked_fill(~inside, -1e4)
        return (levels - levels.amax(dim=(1, 3), keepdim=True) + TOP).clamp(min=0)


def estimator_for(
    front_end: FrontEnd, channel: Channel, speech: Sequence[Utterance], seed: int
) -> MelEstimator | None:
    """None where the features are bands already."""
    if front_end.spectral:
        return None
    pairs = draw_pairs(speech, channel, _FITTED_S, rng_for(seed, "mel"))
    return MelEstimator(front_end.view, pairs, front_end.lag * front_end.aligned)

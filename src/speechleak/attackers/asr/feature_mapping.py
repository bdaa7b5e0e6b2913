"""A small network that stands in for a recogniser's own features where a release is not plain audio."""

import torch
from torch import Tensor, nn

from speechleak.learning.layers import STRIDE, Trunk


class FeatureMapping(nn.Module):
    """From a front end's features of the release to the acoustics of the clean speech."""

    def __init__(self, layers: int, bands: int, outputs: int) -> None:
        super().__init__()
        self.trunk = Trunk(layers, bands, spectral=False, width=256, dilations=(1, 2, 4, 1, 2, 4, 1, 1))
        self.out = nn.Linear(256, STRIDE * outputs)

    def forward(self, features: Tensor) -> Tensor:
        batch, frames = features.shape[:2]
        whole = nn.functional.pad(features, (0, 0, 0, 0, 0, frames % STRIDE))
        vectors, _ = self.trunk(whole, torch.full((batch,), frames, device=features.device))
        return self.out(vectors).reshape(batch, whole.shape[1], -1)[:, :frames].float() / 3

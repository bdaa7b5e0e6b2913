"""Estimates the clean speech's spectrum and pitch. `scripts/pretraining` makes the weights."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from speechleak.learning.analyses import MEL_BANDS
from speechleak.learning.layers import STRIDE, PretrainedTrunk

WEIGHTS = Path(__file__).with_name("weights.safetensors")
USUAL_PITCH_HZ = 150


class VocoderInput(NamedTuple):
    """Each is (rows ×) frames, at 50 frames a second."""

    levels: Tensor
    """× mel bands, scaled as `MelAnalysis` scales them."""
    voicing: Tensor
    """The log-odds that a frame is voiced."""
    pitch: Tensor
    """In octaves above `USUAL_PITCH_HZ`."""


class EnhancementNet(PretrainedTrunk):
    def __init__(self) -> None:
        super().__init__()
        self.out = nn.Linear(self.width, STRIDE * (MEL_BANDS + 2))
        # The trunk's vectors are too narrow for a spectrum's detail, so that is fetched from the release.
        self.details = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(1 + layers, 16, (5, 3), padding=(4, 1), dilation=(2, 1)), nn.ReLU(),
                nn.Conv2d(16, 16, 3, padding=(3, 2), dilation=(3, 2)), nn.ReLU(),
                nn.Conv2d(16, 1, 3, padding=1),
            )
            for layers in (1, 2, 3)
        )  # fmt: skip

    def estimate(self, levels: Tensor, vectors: Tensor) -> VocoderInput:
        frames = self.out(vectors).float().reshape(len(vectors), -1, MEL_BANDS + 2)
        planes = torch.cat([frames[:, :, None, :-2], levels - 1], dim=2).transpose(1, 2)
        detail = self.details[levels.shape[2] - 1](planes.contiguous(memory_format=torch.channels_last))
        return VocoderInput(frames[..., :-2] + detail[:, 0] + 1, 3 * frames[..., -2], frames[..., -1])

    def forward(self, levels: Tensor, lengths: Tensor) -> VocoderInput:
        return self.estimate(levels, self.context(self.stem(levels), lengths)[0])

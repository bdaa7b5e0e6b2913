"""The residual network over time that every model here is made of."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechleak.learning.analyses import MEL_BANDS

STRIDE = 2
_ROUND_SIZE = 32  # PyTorch compiles a kernel for each shape, so there should be few.


def within(lengths: Tensor, frames: int) -> Tensor:
    """Batch × frames × 1: true inside each sequence."""
    return (torch.arange(frames, device=lengths.device) < lengths[:, None])[..., None]


class Block(nn.Module):
    """A dilated convolution of width 3, written as a matrix product, which CPUs run fastest."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(3 * width, width)
        self.out = nn.Linear(width, width)
        nn.init.zeros_(self.out.weight)

    def forward(self, frames: Tensor, before: Tensor, after: Tensor) -> Tensor:
        """Of sequences laid end to end. `before` and `after` count the frames of each one's own sequence."""
        now, reach = self.norm(frames).to(frames.dtype), self.dilation
        sides = now.roll(reach, 0) * (before >= reach), now.roll(-reach, 0) * (after >= reach)
        return frames + self.out(functional.silu(self.mix(torch.cat([sides[0], now, sides[1]], dim=-1))))


class FrequencyConvolution(nn.Module):
    """Filters that slide along frequency, and so see a formant or harmonic alike in any voice."""

    def __init__(self, layers: int, bands: int, width: int, filters: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.Conv2d(2 * layers, filters, (4, 5), (STRIDE, 2), (1, 2)), nn.ReLU(),
            nn.Conv2d(filters, 32, 3, (1, 2), 1), nn.ReLU(),
        )  # fmt: skip
        self.gather = nn.Linear(32 * -(-bands // 4), width)

    def forward(self, features: Tensor) -> Tensor:
        # Beside each level, its distance from the mean of the loud frames: the microphone drops out of that.
        loud = (features.amax(dim=(2, 3), keepdim=True) - 1.5).clamp(0, 1)
        mean = (features * loud).sum(dim=1, keepdim=True) / loud.sum(dim=1, keepdim=True).clamp(min=1e-3)
        planes = torch.cat([features / 2, (features - mean) * loud * 2], dim=2).transpose(1, 2)
        # Channels last is faster, but its backward pass has failed on Apple's GPUs (PyTorch issue 140902).
        layout = torch.contiguous_format if planes.is_mps else torch.channels_last
        found = self.filters(planes.contiguous(memory_format=layout))
        return 3 * self.gather(found.permute(0, 2, 3, 1).flatten(2))


class Stem(nn.Module):
    """From a front end's features to one vector every 40 ms."""

    def __init__(self, layers: int, bands: int, width: int, *, spectral: bool, filters: int = 16) -> None:
        super().__init__()
        self.direct = nn.Linear(STRIDE * layers * bands, width)
        self.sliding = FrequencyConvolution(layers, bands, width, filters) if spectral else None

    def forward(self, features: Tensor) -> Tensor:
        frames = self.direct(features.reshape(len(features), features.shape[1] // STRIDE, -1) - 1)
        return frames + self.sliding(features) if self.sliding else frames


class Blocks(nn.Module):
    """Gives each of a stem's vectors its context."""

    def __init__(self, width: int, dilations: Sequence[int]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width, dilation) for dilation in dilations)
        self.norm = nn.LayerNorm(width)

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors, and which of them lie inside their sequence. `lengths` are those of the features."""
        counts = -(-lengths // STRIDE)
        inside = within(counts, frames.shape[1])
        # Padding is a quarter of a batch, so only what lies inside is computed.
        rows, places = inside[..., 0].nonzero().unbind(1)
        spare = (0, 0, 0, -len(rows) % _ROUND_SIZE)
        packed, before, after = (
            functional.pad(each, spare)
            for each in (frames[rows, places], places[:, None], (counts[rows] - 1 - places)[:, None])
        )
        for block in self.blocks:
            packed = block(packed, before, after)
        vectors = self.norm(packed[: len(rows)])
        return vectors.new_zeros(frames.shape).index_put((rows, places), vectors), inside


class Trunk(nn.Module):
    def __init__(
        self, layers: int, bands: int, *, spectral: bool, width: int, dilations: Sequence[int]
    ) -> None:
        super().__init__()
        self.stem, self.context = Stem(layers, bands, width, spectral=spectral), Blocks(width, dilations)

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return self.context(self.stem(features), lengths)


class PretrainedTrunk(nn.Module):
    """What the networks that ship have in common."""

    width = 192

    def __init__(self) -> None:
        super().__init__()
        # One for each number of layers that an analysis gives: audio, a smoothed spectrogram, a low rate.
        self.stems = nn.ModuleList(
            Stem(layers, MEL_BANDS, self.width, spectral=True, filters=32) for layers in (1, 2, 3)
        )
        self.context = Blocks(self.width, (1, 2, 4, 1, 2, 4, 8, 1, 2, 1))

    def stem(self, levels: Tensor) -> Tensor:
        return self.stems[levels.shape[2] - 1](levels)

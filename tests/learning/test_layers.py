import pytest
import torch
from hypothesis import given, strategies
from torch.nn import functional

from speechleak.learning import optimisers
from speechleak.learning.layers import STRIDE, Blocks


@given(strategies.lists(strategies.integers(1, 90), min_size=1, max_size=5))
def test_blocks_are_dilated_convolutions_of_each_sequence_alone(lengths):
    torch.manual_seed(0)
    blocks = Blocks(8, (1, 4, 8))
    for block in blocks.blocks:
        torch.nn.init.normal_(block.out.weight)
    frames = torch.randn(len(lengths), 48, 8)
    together, inside = blocks(frames, torch.tensor(lengths))
    for row, found, counted, length in zip(frames, together, inside[..., 0], lengths, strict=True):
        alone = row[: -(-length // STRIDE)]
        for block in blocks.blocks:
            kernel = block.mix.weight.unflatten(1, (3, -1)).transpose(1, 2)
            mixed = functional.conv1d(block.norm(alone).T, kernel, block.mix.bias, 1, "same", block.dilation)
            alone = alone + block.out(functional.silu(mixed.T))
        torch.testing.assert_close(found[counted], blocks.norm(alone), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("decay", [0, 1, 8])
def test_muon_takes_steps_of_like_size_in_every_direction_of_the_gradient(monkeypatch, dtype, decay):
    monkeypatch.setattr(optimisers, "fast_dtype", lambda device: dtype)
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(48, 144), full_matrices=False)
    strengths = torch.arange(1.0, 49) ** -decay
    weights = torch.zeros(48, 144)
    weights.grad = left * strengths @ right
    optimisers.Muon([weights], lr=1 / (0.2 * 12), weight_decay=0).step()
    sizes = -(left.T @ weights @ right.T).diagonal()
    assert sizes[strengths > 0.02].min() > 0.5
    assert sizes.max() < 1.5

"""The network behind `convnet`, and what it is trained to do."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechleak.learning.layers import Trunk

FORWARDS, BACKWARDS, SHUFFLED = range(3)
_MOST_WORDS_TO_PERMUTE = 3
_WIDTH, _DILATIONS = 128, (1, 2, 4, 8, 1, 2)
_DROPOUT, _SMOOTHING = 0.1, 0.05


class WordNet(nn.Module):
    """Two heads on one trunk: CTC spells out the words in order, and a pooled head tells which occur."""

    order: Tensor

    def __init__(self, layers: int, bands: int, spectral: bool, words: int) -> None:
        super().__init__()
        self.trunk = Trunk(layers, bands, spectral=spectral, width=_WIDTH, dilations=_DILATIONS)
        self.sequence = nn.Linear(_WIDTH, 1 + words)
        self.bag = nn.Linear(_WIDTH, 1 + words)
        with torch.no_grad():
            self.sequence.bias[0] = 2.5 + torch.tensor(words).log()  # Most frames are blank.
        # How often the words keep their order, are reversed or are shuffled, as far as training has shown.
        self.register_buffer("order", torch.tensor([0.8, 0.1, 0.1]))

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each frame's log-probabilities, the number of frames, and the words' log-shares."""
        frames, inside = self.trunk(features, lengths)
        frames = functional.dropout(frames, _DROPOUT, self.training)
        attention, votes = self.bag(frames).float().tensor_split([1], dim=-1)
        weights = attention.masked_fill(~inside, -1e4).log_softmax(dim=1)
        shares = (weights + votes.log_softmax(dim=-1)).logsumexp(dim=1)
        return self.sequence(frames).float().log_softmax(dim=-1), inside.sum(dim=(1, 2)), shares

    def loss(self, output: tuple[Tensor, Tensor, Tensor], targets: Sequence[Sequence[int]]) -> Tensor:
        """Per word. It holds for any order that the release has the words in, weighted by `order`."""
        # CTC is not deterministic on GPUs, and it is small.
        log_probs, lengths, shares = (part.cpu() for part in output)
        rows, kinds, spelled = zip(
            *(
                (row, kind, words)
                for row, target in enumerate(targets)
                for kind, words in _orders(tuple(target))
            ),
            strict=True,
        )
        row_index, kind_index = torch.tensor(rows), torch.tensor(kinds)
        likelihoods = -functional.ctc_loss(
            log_probs[row_index].transpose(0, 1),
            torch.tensor([word + 1 for words in spelled for word in words]),
            lengths[row_index],
            torch.tensor([len(words) for words in spelled]),
            reduction="none",
            zero_infinity=True,
        )
        with torch.no_grad():
            # One step of expectation and maximisation: which order explains each example?
            cells = row_index * len(self.order) + kind_index
            joint = likelihoods + (self.order.cpu()[kind_index] / torch.bincount(cells)[cells]).log()
            best = torch.zeros(len(targets)).scatter_reduce(0, row_index, joint, "amax", include_self=False)
            odds = (joint - best[row_index]).exp()
            posterior = odds / torch.bincount(row_index, odds)[row_index]
            if self.training and max(map(len, targets)) > 1:
                seen = torch.bincount(kind_index, posterior, len(self.order)) / len(targets)
                self.order.lerp_((seen + 0.002).to(self.order.device), 0.1)
        counts = torch.stack(
            [torch.bincount(torch.tensor(target), minlength=shares.shape[1]) for target in targets]
        )
        smoothed = (1 - _SMOOTHING) * counts + _SMOOTHING * counts.float().mean(dim=1, keepdim=True)
        return -((posterior * likelihoods).sum() + (smoothed * shares).sum()) / counts.sum()


def _orders(words: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
    if len(words) == 1:
        return [(FORWARDS, words)]
    shuffles = permutations(words) if len(words) <= _MOST_WORDS_TO_PERMUTE else ()
    return [(FORWARDS, words), (BACKWARDS, words[::-1]), *((SHUFFLED, order) for order in shuffles)]

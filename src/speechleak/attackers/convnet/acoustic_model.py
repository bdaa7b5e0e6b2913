"""The acoustic model that ships with its weights. `scripts/pretraining` makes them."""

import unicodedata
from collections.abc import Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from speechleak.attackers.convnet.pretrained.speakers import WEIGHTS
from speechleak.learning.layers import PretrainedTrunk
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Words

WIDTH = PretrainedTrunk.width
_LETTERS = 64


class AcousticModel(PretrainedTrunk):
    def __init__(self) -> None:
        super().__init__()
        self.letters = ctc_head(_LETTERS)
        self.sequence, self.bag = ctc_head(len(DIGITS)), nn.Linear(WIDTH, 1 + len(DIGITS))

    def load_pretrained(self) -> None:
        self.load_state_dict(load_file(WEIGHTS))


def ctc_head(labels: int) -> nn.Linear:
    head = nn.Linear(WIDTH, 1 + labels)
    with torch.no_grad():
        head.bias[0] = 2.5 + torch.tensor(labels).log()  # Most frames are blank.
    return head


def letters_of(words: Words) -> list[int]:
    """Labels in any script. Those of different scripts overlap, which adapting sorts out."""
    plain = unicodedata.normalize("NFKD", "".join(words))
    return [ord(letter) % _LETTERS for letter in plain if letter.isalnum()]


def ctc_losses(log_probs: Tensor, frames: Tensor, targets: Sequence[Sequence[int]]) -> Tensor:
    """Each row's. They are computed on the host, since CTC is not deterministic on GPUs."""
    return functional.ctc_loss(
        log_probs.cpu().transpose(0, 1),
        torch.tensor([label + 1 for target in targets for label in target], dtype=torch.long),
        frames.cpu(),
        torch.tensor([len(target) for target in targets]),
        reduction="none",
        zero_infinity=True,
    )


def spelling_loss(logits: Tensor, inside: Tensor, targets: Sequence[Sequence[int]]) -> Tensor:
    """CTC's loss a label."""
    losses = ctc_losses(logits.float().log_softmax(dim=-1), inside.sum(dim=(1, 2)), targets)
    return losses.sum() / max(1, sum(map(len, targets)))


def log_shares(logits: Tensor, inside: Tensor) -> Tensor:
    """From the bag head: each word's share of a whole sequence, by attention over its frames."""
    attention, votes = logits.float().tensor_split([1], dim=-1)
    weights = attention.masked_fill(~inside, -1e4).log_softmax(dim=1)
    return (weights + votes.log_softmax(dim=-1)).logsumexp(dim=1)


def bag_loss(shares: Tensor, targets: Sequence[Sequence[int]], smoothing: float = 0.05) -> Tensor:
    """Cross-entropy a word."""
    counts = torch.stack(
        [
            torch.bincount(torch.tensor(target, dtype=torch.long), minlength=shares.shape[1])
            for target in targets
        ]
    )
    smoothed = (1 - smoothing) * counts + smoothing * counts.float().mean(dim=1, keepdim=True)
    return -(smoothed * shares.cpu()).sum() / counts.sum().clamp(min=1)

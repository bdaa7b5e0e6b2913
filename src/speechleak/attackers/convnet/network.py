"""The network behind `convnet`, and what it is trained to do."""

from collections.abc import Sequence
from itertools import permutations

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechleak.attackers.convnet.acoustic_model import (
    WIDTH,
    AcousticModel,
    bag_loss,
    ctc_head,
    ctc_losses,
    letters_of,
    log_shares,
    spelling_loss,
)
from speechleak.learning.layers import Stem
from speechleak.learning.mel_estimation import MelEstimator
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Words

FORWARDS, BACKWARDS, SHUFFLED = range(3)
_MOST_WORDS_TO_PERMUTE = 3
_DROPOUT = 0.1


class WordNet(nn.Module):
    """The acoustic model under two heads: CTC gives the words in order, and a bag head tells which occur.

    Frames of an unknown kind reach it twice: as estimated mel bands, which it knows, and as they are.
    """

    order: Tensor
    leaks: Tensor

    def __init__(
        self, model: AcousticModel, shape: tuple[int, int], estimator: MelEstimator | None, words: Words
    ) -> None:
        super().__init__()
        self.stem, self.context, self.letters = model.stems[shape[0] - 1], model.context, model.letters
        self.estimator, self.frame_stem = estimator, estimator and Stem(*shape, WIDTH, spectral=False)
        self.heads = nn.ModuleList([ctc_head(len(words)), nn.Linear(WIDTH, 1 + len(words))])
        # Row 0 is the blank, or the attention. English digits have their rows already.
        rows = {0: 0} | {
            1 + place: 1 + DIGITS.index(word) for place, word in enumerate(words) if word in DIGITS
        }
        with torch.no_grad():
            if len(rows) > 1:
                pretrained = (*model.sequence.parameters(), *model.bag.parameters())
                for own, known in zip(self.heads.parameters(), pretrained, strict=True):
                    own[list(rows)] = known[list(rows.values())]
            if self.frame_stem:
                self.frame_stem.direct.weight.mul_(0.1)
        # How often the words keep their order, are reversed or are shuffled, as far as training has shown.
        self.register_buffer("order", torch.tensor([0.8, 0.1, 0.1]))
        # The validation speakers' after the last round. As a buffer, they are saved with a checkpoint.
        self.register_buffer("leaks", torch.zeros(2))

    def _encoded(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if self.estimator and self.frame_stem:
            frames = self.stem(self.estimator(features, lengths)) + self.frame_stem(features)
        else:
            frames = self.stem(features)
        frames, inside = self.context(frames, lengths)
        return functional.dropout(frames, _DROPOUT, self.training), inside

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each frame's log-probabilities, the number of frames, and the words' log-shares."""
        frames, inside = self._encoded(features, lengths)
        sequence, bag = (head(frames) for head in self.heads)
        log_probs = sequence.float().log_softmax(dim=-1)
        return log_probs, inside.sum(dim=(1, 2)), log_shares(bag, inside)

    def spelling_loss(self, features: Tensor, lengths: Tensor, transcripts: Sequence[Words]) -> Tensor:
        """For speech of any words."""
        frames, inside = self._encoded(features, lengths)
        return spelling_loss(self.letters(frames), inside, list(map(letters_of, transcripts)))

    def loss(self, output: tuple[Tensor, Tensor, Tensor], targets: Sequence[Sequence[int]]) -> Tensor:
        """Per word. It holds for any order that the release has the words in, weighted by `order`."""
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
        likelihoods = -ctc_losses(log_probs[row_index], lengths[row_index], spelled)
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
        return bag_loss(shares, targets) - (posterior * likelihoods).sum() / sum(map(len, targets))


def _orders(words: tuple[int, ...]) -> list[tuple[int, tuple[int, ...]]]:
    if len(words) == 1:
        return [(FORWARDS, words)]
    shuffles = permutations(words) if len(words) <= _MOST_WORDS_TO_PERMUTE else ()
    return [(FORWARDS, words), (BACKWARDS, words[::-1]), *((SHUFFLED, order) for order in shuffles)]

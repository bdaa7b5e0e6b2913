"""Training on a fixed set of examples."""

from collections.abc import Callable

from torch import Tensor, nn

from speechleak.audio.releases import Array
from speechleak.learning.optimisers import muon_and_adam
from speechleak.learning.training import train


def fit(
    model: nn.Module,
    loss_of: Callable[[Array], Tensor],
    examples: int,
    *,
    batch: int,
    steps: int,
    rate: float,
    seed: int,
) -> None:
    """`loss_of` takes a random batch of the examples' indices."""
    train(
        model, lambda: muon_and_adam(model, rate, weight_decay=0.1),
        lambda _, rng: rng.integers(examples, size=batch), loss_of, steps=steps, seed=seed,
    )  # fmt: skip

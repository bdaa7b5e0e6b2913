"""A model that learnt nothing would pass for privacy, so training is checked on validation speakers."""

from collections.abc import Callable
from typing import TypeVar

from speechleak.attackers.interface import Briefing

Model = TypeVar("Model")

_CONVINCING = 2.5  # Standard deviations above chance.


def train_with_retry(briefing: Briefing, attempt: Callable[[bool], tuple[Model, float]]) -> Model:
    """`attempt(fallback)` gives a model and its merit. If that does not convince, it tries fallback."""
    model, found = attempt(False)
    if found <= _CONVINCING:
        model, found = max((model, found), attempt(True), key=lambda tried: tried[1])
    if found <= _CONVINCING:
        briefing.remark(
            "Training did not converge: in two attempts it learnt nothing that holds for validation "
            "speakers. Either nothing is left to learn, or it needs more data or --effort."
        )
    return model

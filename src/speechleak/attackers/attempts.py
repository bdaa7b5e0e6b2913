"""A model that learnt nothing would pass for privacy, so training is checked on validation speakers."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from speechleak.attackers.interface import Briefing
from speechleak.metrics.counts import count
from speechleak.metrics.vocabulary import Vocabulary, Words

Model = TypeVar("Model")

_CONVINCING = 2.5


def merit(
    references: Sequence[Words], guesses: Sequence[Words], vocabulary: Vocabulary, *metrics: str
) -> float:
    """How far the errors lie below chance, in standard deviations."""
    counts = count(references, [[guess] for guess in guesses], vocabulary)
    gains = sum(counts.by_chance[metric] - counts.counted[metric] for metric in metrics)
    return float(np.sum(gains) / np.sqrt(counts.out_of["leak"].sum() / 4))


def trained_with_care(briefing: Briefing, attempt: Callable[[bool], tuple[Model, float]]) -> Model:
    """`attempt(gently)` gives a model and its merit. If that does not convince, it tries gently."""
    model, found = attempt(False)
    if found <= _CONVINCING:
        model, found = max((model, found), attempt(True), key=lambda tried: tried[1])
    if found <= _CONVINCING:
        briefing.remark(
            "Training did not converge: in two attempts it learnt nothing that holds for validation "
            "speakers. Either nothing is left to learn, or it needs more data or --effort."
        )
    return model

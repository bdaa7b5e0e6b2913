"""A model that learnt nothing would pass for privacy, so training is checked on validation speakers."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from speechleak.attackers.interface import Briefing
from speechleak.attackers.scoring import Scorer
from speechleak.audio.releases import Release, values, with_values
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.corpora.corpus import hours_of
from speechleak.learning.sampling import AS_RECORDED, Sampler
from speechleak.metrics.vocabulary import Words

_RECORDINGS, _CHAINS, _CHAIN_WORDS, _HOURS = 160, 60, 4, 0.3
_SIGNIFICANT = 2.5


class Labelled(NamedTuple):
    release: Release
    words: Words


def validation_set(briefing: Briefing) -> tuple[list[Labelled], list[Labelled]]:
    """Releases of the validation speakers' recordings, and of chains of their words."""
    if not briefing.validation:
        return [], []
    rng = rng_for(briefing.seed, "validation")
    sampler = Sampler(briefing.validation, briefing.channel)

    def draw(length: int) -> Labelled:
        example = sampler.example(length, rng)
        return Labelled(briefing.channel.release(example.speech, rng), example.words)

    count = min(_RECORDINGS, int(_HOURS / hours_of(briefing.validation) * len(briefing.validation)))
    recordings = [draw(AS_RECORDED) for _ in range(count)]
    return recordings, [draw(_CHAIN_WORDS) for _ in range(_CHAINS * sampler.can_chain)]


def validation_score(examples: Sequence[Labelled], scorer: Scorer) -> float:
    """How much better two releases fit their own transcripts than each other's, as Student's t.

    Error rates would not show it: they are at chance long before nothing is recognised any more.
    """
    by_length = sorted(examples, key=lambda example: example.release.seconds)
    pairs = [pair for pair in list(pairwise(by_length))[::2] if pair[0].words != pair[1].words]
    if len(pairs) < 2:
        return 0
    releases, transcripts = [], []
    for first, second in pairs:
        # Both are cut to one length, or their lengths alone would tell them apart.
        length = min(len(values(first.release)), len(values(second.release)))
        releases += [with_values(each.release, values(each.release)[:length]) for each in (first, second)]
        transcripts += [(first.words, second.words), (second.words, first.words)]
    gains = np.reshape([own - other for own, other in scorer(releases, transcripts)], (-1, 2)).sum(axis=1)
    if not np.isfinite(gains).all():
        raise SpeechleakError("The trained model gave values that are not numbers, so there is no result.")
    return float(gains.sum() / np.sqrt(len(gains) * gains.var() + 1e-6))


def train_with_retry[Model](briefing: Briefing, attempt: Callable[[bool], tuple[Model, float]]) -> Model:
    """`attempt(fallback)` gives a model and its validation score. The fallback is a more cautious recipe."""
    model, score = attempt(False)
    if not briefing.validation:
        briefing.remark("No validation speaker says a sensitive word, so its training was not checked.")
        return model
    if score <= _SIGNIFICANT:
        model, score = max((model, score), attempt(True), key=lambda tried: tried[1])
    if score <= _SIGNIFICANT:
        briefing.remark(
            "Training did not converge in two attempts, perhaps since nothing is left to learn: to be sure, "
            "give it more speech or --effort."
        )
    return model

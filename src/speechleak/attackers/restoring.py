"""Any attacker behind a restorer, as in `unshred+convnet`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations

import numpy as np

from speechleak.attackers.interface import (
    CANDIDATES,
    Attacker,
    Briefing,
    Candidate,
    Intercept,
    ScoringAttacker,
    guesses_of,
)
from speechleak.audio.releases import Release
from speechleak.corpora.trials import Speech
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.interface import NamedRestorer

_REALLY_RESTORED_SHARE = 1 / 8
_OWN_GUESSES, _MOST_WORDS_TO_REORDER = 2, 12
_DOUBT = 0.3  # The share of the first guess's probability that goes to the others.


@dataclass(frozen=True, kw_only=True)
class RestoredChannel(Channel):
    """Training audio as it will be after the restorer.

    Where a perfect restoration is known, most audio is simply that, which costs nothing to make. A share is
    really obfuscated and restored, so that the attacker meets the errors that remain.
    """

    restorer: NamedRestorer

    def release(self, speech: Speech, rng: np.random.Generator) -> Release:
        remainder = self.restorer.remainder()
        if remainder is None or rng.random() < _REALLY_RESTORED_SHARE:
            return self.restorer(super().release(speech, rng))
        return Channel(remainder, self.condition).release(speech, rng)

    @property
    def nearly_clean(self) -> bool:
        remainder = self.restorer.remainder()
        return remainder is not None and not remainder.methods


class Restoring:
    def __init__(self, restorer: NamedRestorer, attacker: Attacker, vocabulary: Vocabulary) -> None:
        self.restorer, self.attacker, self.vocabulary = restorer, attacker, vocabulary
        self._last: tuple[Sequence[Intercept], list[Intercept]] = (), []

    def guess(self, intercepts: Sequence[Intercept]) -> Iterator[list[Candidate]]:
        return self._guesses(self._restored(intercepts))

    def _restored(self, intercepts: Sequence[Intercept]) -> list[Intercept]:
        """The last batch is kept, since several hearings are scored again and again."""
        if intercepts is not self._last[0]:
            self._last = (
                intercepts,
                [replace(each, release=self.restorer(each.release)) for each in intercepts],
            )
        return self._last[1]

    def _guesses(self, restored: Sequence[Intercept]) -> Iterator[list[Candidate]]:
        guesses = guesses_of(self.attacker, restored)
        return map(with_other_orders, guesses) if self.restorer.order_in_doubt else iter(guesses)


class ScoringRestoring(Restoring):
    attacker: ScoringAttacker

    def score(self, intercepts: Sequence[Intercept], texts: Sequence[Sequence[str]]) -> Iterator[list[float]]:
        restored, normalise = self._restored(intercepts), self.vocabulary.normalise
        for ranked, asked, scores in zip(
            self._guesses(restored), texts, self.attacker.score(restored, texts), strict=True
        ):
            listed = {normalise(each.text): each.log_probability for each in ranked[::-1]}
            own = (listed.get(normalise(text)) for text in asked)
            yield [score if found is None else found for found, score in zip(own, scores, strict=True)]


def behind(restorer: NamedRestorer, briefing: Briefing, build: Callable[[Briefing], Attacker]) -> Restoring:
    """The attacker trains on what the restorer gives."""
    attacker = build(replace(briefing, channel=RestoredChannel(**vars(briefing.channel), restorer=restorer)))
    kind = ScoringRestoring if isinstance(attacker, ScoringAttacker) else Restoring
    return kind(restorer, attacker, briefing.vocabulary)


def with_other_orders(ranked: list[Candidate]) -> list[Candidate]:
    """Reassembly leaves mostly the order across pauses in doubt, so most further guesses vary that."""
    words, best = ranked[0].text.split(), ranked[0].log_probability
    # Two neighbouring stretches change places, the widest first: those break the fewest joins.
    cuts = sorted(
        combinations(range(len(words) + 1), 3) if len(words) <= _MOST_WORDS_TO_REORDER else (),
        key=lambda cut: cut[0] - cut[2],
    )
    if not cuts:
        return ranked
    orders = (" ".join(words[:a] + words[b:c] + words[a:b] + words[c:]) for a, b, c in cuts)
    own = {candidate.text: candidate.log_probability for candidate in ranked}
    texts = list(dict.fromkeys([*list(own)[:_OWN_GUESSES], *orders, *own]))[:CANDIDATES]
    if best is None:
        return list(map(Candidate, texts))
    # The doubt is shared among the further guesses as 1/rank, and no guess is likelier than the one before.
    shares = 1 / np.arange(1, len(texts))
    scores = [best + math.log(1 - _DOUBT)]
    for text, share in zip(texts[1:], shares / shares.sum(), strict=True):
        score = own.get(text)
        scores.append(
            float(np.logaddexp(-np.inf if score is None else score, best + math.log(_DOUBT * share)))
        )
    return list(map(Candidate, texts, accumulate(scores, min), strict=True))

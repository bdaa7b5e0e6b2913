"""How many bits of a secret an attacker's guesses give away.

A trial gains log₂ q(secret | guesses) − log₂ p(secret). Whatever the model q, the mean gain is at most the
mutual information (Barber and Agakov, 2003). The better q is calibrated, the nearer it comes.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from speechleak.metrics.alignment import Counts
from speechleak.metrics.figures import by_speaker
from speechleak.metrics.intervals import Estimate, bootstrap, percent
from speechleak.metrics.vocabulary import Words

_STRENGTHS, _A_HABIT = (1e3, 1e2, 10, 1), 3
_CLEAR_GAIN = 3  # In nats over all trials. Less is what fitting a strength gains by luck.
_MOST_CALIBRATED, _PULL, _FLOOR = 500, 0.05, 1e-300


class Guessed(NamedTuple):
    speaker: str
    secret: Words
    candidates: Sequence[Words]
    log_probabilities: Sequence[float]
    """One a candidate, or none."""


class Prior(NamedTuple):
    """The log-probability of each secret for someone who does not listen."""

    of_words: Counts
    """Trials × positions."""
    of_strings: Counts


def prior_of(trials: Sequence[Guessed], words: int) -> Prior:
    """All strings are equally likely, unless other speakers' secrets show common words, places or strings."""
    lengths = np.array([len(trial.secret) for trial in trials])
    said = [(trial.speaker, place, word) for trial in trials for place, word in enumerate(trial.secret)]
    anywhere = _smoothed([(who, 0, word) for who, _, word in said], np.full(len(said), -math.log(words)))
    inside = np.arange(lengths.max()) < lengths[:, None]
    by_place = np.zeros(inside.shape)
    by_place[inside] = _smoothed(said, anywhere)
    strings = [(trial.speaker, len(trial.secret), trial.secret) for trial in trials]
    # One common string makes its words look common, though the other strings may be random.
    priors = [
        Prior(each, _smoothed(strings, each.sum(axis=1))) for each in (-math.log(words) * inside, by_place)
    ]
    return max(priors, key=lambda prior: float(prior.of_strings.sum()))


def _smoothed(events: Sequence[tuple[str, int, Hashable]], base: Counts) -> Counts:
    """Each outcome's log-probability in its context, from other speakers' counts and a Dirichlet prior.

    Outcomes that are too rare to be a habit leave their share to the base.
    """

    def by_others(keys: list[Hashable]) -> Counts:
        pairs = [(event[0], key) for event, key in zip(events, keys, strict=True)]
        everyone, own = Counter(keys), Counter(pairs)
        return np.array([everyone[pair[1]] - own[pair] for pair in pairs])

    alike, total = by_others([event[1:] for event in events]), by_others([event[1] for event in events])
    contexts, rare = np.array([event[1] for event in events]), alike < _A_HABIT
    left = total * np.bincount(contexts, rare)[contexts] / np.bincount(contexts)[contexts]
    fits = (np.log((alike * ~rare + (left + each) * np.exp(base)) / (total + each)) for each in _STRENGTHS)
    best = max(fits, key=lambda fit: float(fit.sum()))
    return best if best.sum() > base.sum() + _CLEAR_GAIN else base


class Evidence(NamedTuple):
    """How each trial's candidates bear on its secret. The first axis is the trials."""

    scores: Counts
    """× candidates."""
    exact: Counts
    """× candidates: it is the secret."""
    in_place: Counts
    """× candidates × positions: it has the secret's word there."""
    anywhere: Counts
    """× positions: the share of the first candidate's words that are the secret's word there."""
    reordered: Counts
    """The probability that the first candidate's words, in random order, are the secret."""
    confidence: Counts
    word_prior: Counts
    string_prior: Counts

    def of(self, chosen: Counts | slice) -> Evidence:
        return Evidence(*(table[chosen] for table in self))


def evidence_of(trials: Sequence[Guessed], prior: Prior) -> Evidence:
    count, most = len(trials), max(len(trial.candidates) for trial in trials)
    word_prior = np.exp(prior.of_words)
    scores, exact = np.full((count, most), -1e6), np.zeros((count, most))
    # Where a candidate is too short to have a word, it knows only the prior.
    in_place, anywhere = word_prior[:, None].repeat(most, axis=1), word_prior.copy()
    reordered, confidence = np.zeros(count), np.zeros(count)
    for row, (_, secret, candidates, given) in enumerate(trials):
        scores[row, : len(candidates)] = np.maximum(given or -np.arange(len(candidates)), -1e3)
        for column, words in enumerate(candidates):
            exact[row, column] = words[: len(secret)] == secret
            hits = [word == said for word, said in zip(words, secret, strict=False)]
            in_place[row, column, : len(hits)] = hits
        if first := candidates[0][: len(secret)]:
            anywhere[row, : len(secret)] = [first.count(word) / len(first) for word in secret]
        if sorted(first) == sorted(secret):
            repeats = sum(math.lgamma(times + 1) for times in Counter(secret).values())
            reordered[row] = math.exp(repeats - math.lgamma(len(secret) + 1))
        confidence[row] = -math.log(np.clip(-scores[row, 0] / len(secret), 1e-3, 10))
    return Evidence(scores, exact, in_place, anywhere, reordered, confidence, word_prior, prior.of_strings)


def gains(tested: Evidence, calibration: Evidence) -> Counts:
    """Each tested trial's bits, under the model that makes the other trials' secrets likeliest."""
    from scipy.optimize import minimize  # Slow to import.

    fitted = calibration.of(slice(None, None, math.ceil(len(calibration.scores) / _MOST_CALIBRATED)))
    usual = float(fitted.confidence.mean())

    def loss(settings: Counts) -> float:
        # Without a pull towards 0, an attacker that makes no error here would be trusted blindly.
        return _PULL * settings @ settings - _log_posterior(fitted, settings, usual).sum()

    settings = minimize(loss, np.zeros(8), method="L-BFGS-B", bounds=[(-12, 12)] * 8, tol=1e-6).x
    return (_log_posterior(tested, settings, usual) - tested.string_prior) / math.log(2)


def _log_posterior(evidence: Evidence, settings: Counts, usual_confidence: float) -> Counts:
    """The secret is a candidate, or the first one reordered, or like them word by word, or unrelated."""
    sharpness, place, place_slope, anywhere, listed, listed_slope, reordered, unrelated = settings
    sure = evidence.confidence - usual_confidence

    def columns(*values: Counts | float) -> Counts:
        return np.column_stack(np.broadcast_arrays(*values))

    weights = softmax(np.exp(sharpness) * evidence.scores, axis=1)
    sources = (np.einsum("tc,tcp->tp", weights, evidence.in_place), evidence.anywhere, evidence.word_prior)
    shares = softmax(columns(place + place_slope * sure, anywhere, 0), axis=1)
    by_word = np.log(np.einsum("ts,stp->tp", shares, sources) + _FLOOR).sum(axis=1)
    whole = np.log(columns((weights * evidence.exact).sum(axis=1), evidence.reordered) + _FLOOR)
    odds = log_softmax(columns(listed + listed_slope * sure, reordered, 0, unrelated), axis=1)
    return logsumexp(odds + np.column_stack([whole, by_word, evidence.string_prior]), axis=1)


def mean_bits(bits: Counts, speakers: Sequence[str], most: float) -> Estimate:
    """The mean over speakers, from 0 to the secret's own bits."""
    rows = by_speaker(speakers, bits, np.ones(len(bits)))
    value, error = bootstrap(rows / rows[:, 1:], lambda sums: percent(sums[:, 0], sums[:, 1]) / 100)
    return Estimate(float(np.clip(value, 0, most)), float(error), len(rows), chance=0.0, limits=(0, most))

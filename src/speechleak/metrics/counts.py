"""Every count that the metrics need, trial by trial, as guessed and by chance."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from speechleak.base.seeds import rng_for
from speechleak.metrics.alignment import Aligner, Counts, bag, bag_missed, lengths
from speechleak.metrics.vocabulary import Vocabulary, Words

TRIES = (1, 3, 10)
_CHANCE_WORDS = 40_000  # Shuffled words over which chance is averaged: its error is about 0.2 points.
_MOST_SHUFFLES = 100
_STRINGS_TO_SWAP, _FEWEST_TRIALS = 20, 6


@dataclass(frozen=True)
class TrialCounts:
    """Errors, or whole-string hits, and what they are out of; by metric, one number a trial."""

    counted: dict[str, Counts]
    out_of: dict[str, Counts]
    by_chance: dict[str, Counts]


def count(
    references: Sequence[Words],
    candidates: Sequence[Sequence[Words]],
    vocabulary: Vocabulary,
    chance_words: int = _CHANCE_WORDS,
) -> TrialCounts:
    """Compare each reference with its ranked guesses. The first is the attacker's answer."""
    aligner = Aligner(vocabulary)
    spoken = [aligner.encode(words) for words in references]
    secrets = [aligner.encode(vocabulary.sensitive(words)) for words in references]
    answers = [aligner.encode(ranked[0]) for ranked in candidates]
    # Cut to the number of words spoken, so that a longer guess cannot hit more by length alone.
    cuts = [
        [aligner.encode(vocabulary.sensitive(words)[: len(secret)]) for words in ranked[: TRIES[-1]]]
        for ranked, secret in zip(candidates, secrets, strict=True)
    ]
    firsts = [ranked[0] for ranked in cuts]
    within = {tries: [ranked[:tries] for ranked in cuts] for tries in TRIES}
    bag_of = cache(bag)
    first_bags = list(map(bag_of, firsts))

    def compare(spoken: list[str], secrets: list[str], rounds: int) -> dict[str, Counts]:
        """Rounds × trials, for references that are given one round after another."""
        edits, missed = aligner.errors(spoken, answers * rounds)
        same_pairs = spoken == secrets and answers == firsts
        said = lengths(secrets) > 0
        found = {
            "wer": edits,
            "drer": missed,
            "drer_fuzzy": aligner.fuzzy_missed(spoken, answers * rounds, missed),
            "leak": missed if same_pairs else aligner.errors(secrets, firsts * rounds)[1],
            "bag_leak": bag_missed(list(map(bag_of, secrets)), first_bags * rounds),
        }
        for tries, listed in within.items():
            hits = map(operator.contains, listed * rounds, secrets, strict=True)
            found[f"string_top{tries}"] = said * np.fromiter(hits, int)
        return {name: counts.reshape(rounds, -1) for name, counts in found.items()}

    counted = {name: counts[0] for name, counts in compare(spoken, secrets, 1).items()}
    rounds = int(np.clip(chance_words // max(1, sum(map(len, secrets))), 1, _MOST_SHUFFLES))
    # Read speech has no list, so a word that no guess holds stands for all that could have been said.
    spare = aligner.encode(vocabulary.words or ("",))
    others = [secret for dealt in _shuffles(secrets, spare, rounds) for secret in dealt]
    shuffled = compare(_put_back(others, spoken * rounds, secrets * rounds), others, rounds)
    # `order` holds a guess against its own words in random order, which tells whether their order leaks.
    counted["order"] = counted["leak"]
    shuffled["order"] = (
        aligner.errors(secrets * rounds, _jumbled(firsts * rounds))[1].reshape(rounds, -1)
        if max(map(len, firsts), default=0) > 1
        else counted["leak"][None]
    )
    by_chance = {name: counts.mean(axis=0) for name, counts in shuffled.items()}
    words, strings = lengths(secrets), np.sign(lengths(secrets))
    out_of = {name: strings if name.startswith("string") else words for name in counted} | {
        "wer": lengths(spoken)
    }
    return TrialCounts(counted, out_of, by_chance)


def _jumbled(guesses: list[str]) -> list[str]:
    sizes = lengths(guesses)
    codes = np.frombuffer("".join(guesses).encode("utf-32-le"), np.uint32)
    places = np.arange(len(guesses)).repeat(sizes) + rng_for("order").random(len(codes)) / 2
    words = codes[places.argsort()].tobytes().decode("utf-32-le")
    return [words[start:end] for start, end in pairwise([0, *sizes.cumsum().tolist()])]


def _shuffles(secrets: list[str], spare: str, rounds: int) -> Iterator[list[str]]:
    """The references' words dealt to other trials.

    Strings of a common length swap whole. That keeps what they share, such as an area code or a lack of
    repeats, which an attacker knows without listening. The words of the rest are pooled and dealt anew.
    Very few trials would get their own words back, so then the pool is filled up with `spare` words.
    """
    rng = rng_for("chance")
    sizes = lengths(secrets)
    groups = [np.flatnonzero(sizes == size) for size in np.unique(sizes)]
    common = [group for group in groups if len(group) >= _STRINGS_TO_SWAP]
    rare = [trial for group in groups if len(group) < _STRINGS_TO_SWAP for trial in group]
    pool = list("".join(secrets[trial] for trial in rare))
    if len(secrets) < _FEWEST_TRIALS:
        pool += spare * math.ceil(_STRINGS_TO_SWAP * len(pool) / len(spare))
    for _ in range(rounds):
        dealt = np.array(secrets, object)
        for group in common:
            dealt[group] = dealt[rng.permutation(group)]
        rng.shuffle(pool)
        words = iter(pool)
        for trial in rare:
            dealt[trial] = "".join(next(words) for _ in secrets[trial])
        yield dealt.tolist()


def _put_back(others: list[str], spoken: list[str], secrets: list[str]) -> list[str]:
    """Each sentence with other sensitive words in the places of its own."""
    if spoken == secrets:
        return others
    sentences = []
    for sentence, secret, other in zip(spoken, secrets, others, strict=True):
        replacements = iter(other)
        sentences.append("".join(next(replacements) if word in secret else word for word in sentence))
    return sentences

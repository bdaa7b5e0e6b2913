"""Clean audio beside its release: what an informed attacker learns the obfuscation from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from speechleak.audio.releases import RATE_HZ, Array, Release
from speechleak.corpora.conditions import Condition
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.trials import Speech, as_one_word, as_recorded
from speechleak.obfuscations.channel import Channel
from speechleak.restorers.interface import Restorer

Replay = Callable[[Array, np.random.Generator], Release]
"""The obfuscation, applied to any samples."""

_SHORTEST_S, _LONGEST_S = 2, 4
_FEWEST = 8


@dataclass(frozen=True, eq=False)
class Pair:
    clean: Array
    """As it reaches the microphone: at 16 kHz, with any noise and room."""
    release: Release


def replay_of(channel: Channel) -> Replay | None:
    """None for a folder, which has only the releases that were made beforehand."""
    direct = replace(channel, condition=Condition())
    return None if channel.recorded_only else lambda samples, rng: direct.release(as_one_word(samples), rng)


def joined(draw: Callable[[], Array], length: int) -> Array:
    """So many samples of recordings, one after another."""
    pieces = [draw()]
    while sum(map(len, pieces)) < length:
        pieces.append(draw())
    return np.concatenate(pieces)[:length]


def random_speech(utterances: Sequence[Utterance], length: int, rng: np.random.Generator) -> Speech:
    def excerpt() -> Array:
        # Whole recordings would put the words at the same places each time, which any view could predict.
        samples = utterances[int(rng.integers(len(utterances)))].samples()
        return samples[rng.integers(len(samples) // 3) : len(samples) - rng.integers(len(samples) // 3)]

    return as_one_word(joined(excerpt, length))


def draw_speech(
    utterances: Sequence[Utterance], channel: Channel, seconds: float, rng: np.random.Generator
) -> Iterator[Speech]:
    """About so many seconds of it. Its lengths vary, since an obfuscation may depend on the length."""
    if channel.recorded_only:
        return at_most(
            seconds, (as_recorded(utterances[index]) for index in rng.permutation(len(utterances)))
        )
    lengths = rng.integers(_SHORTEST_S * RATE_HZ, _LONGEST_S * RATE_HZ, round(seconds))
    return at_most(seconds, (random_speech(utterances, length, rng) for length in lengths))


def at_most(seconds: float, speech: Iterable[Speech]) -> Iterator[Speech]:
    """The first recordings, up to the one that passes so many seconds. A few long ones are still taken."""
    for number, each in enumerate(speech, 1):
        yield each
        if (seconds := seconds - len(each.samples) / RATE_HZ) <= 0 and number >= _FEWEST:
            return


def draw_pairs(
    utterances: Sequence[Utterance], channel: Channel, seconds: float, rng: np.random.Generator
) -> list[Pair]:
    return pairs_of(draw_speech(utterances, channel, seconds, rng), channel, rng)


def pairs_of(speech: Iterable[Speech], channel: Channel, rng: np.random.Generator) -> list[Pair]:
    direct = replace(channel, condition=Condition())
    heard = (channel.condition.apply(each, rng) for each in speech)
    return [Pair(each.samples, direct.release(each, rng)) for each in heard]


def through(restorer: Restorer, pairs: Sequence[Pair]) -> list[Pair]:
    return [Pair(pair.clean, restorer(pair.release)) for pair in pairs]


def stretch(pairs: Sequence[Pair]) -> float:
    """How many times as long a release claims to be as its speech, to the nearest simple fraction."""
    # Filling up a last frame is no stretch.
    excess = [abs(pair.release.seconds - len(pair.clean) / RATE_HZ) * pair.release.rate_hz for pair in pairs]
    if np.median(excess) <= 1.5:
        return 1
    ratio = float(np.median([pair.release.seconds * RATE_HZ / len(pair.clean) for pair in pairs]))
    simple = float(Fraction(max(ratio, 1 / ratio)).limit_denominator(4))
    return simple if ratio > 1 else 1 / simple

"""The random family of obfuscations that the acoustic model is pretrained on."""

from functools import cache
from typing import NamedTuple

import numpy as np

from speechleak.base.seeds import rng_for

SIZE = 600


class Member(NamedTuple):
    spec: str
    ordered: bool
    """The sounds keep their order, so a transcript can be aligned with the release."""


def between(low: float, high: float, step: float, rng: np.random.Generator) -> str:
    """Each doubling is equally likely."""
    return f"{step * max(1, round(np.exp(rng.uniform(np.log(low), np.log(high))) / step)):g}"


@cache
def member(number: int) -> Member:
    rng = rng_for("family", number)

    def rate(low: float, high: float) -> str:
        return between(low, high, 20, rng)

    def smooth(low: float, high: float) -> str:
        return f"smooth:{between(low, high, 12.5, rng)}"

    def whole(low: int, high: int) -> str:
        return between(low, high, 1, rng)

    edge_hz = int(rate(100, 1500))
    ordered = [
        (10, "none"),
        (17, smooth(60, 320)),
        (6, smooth(240, 700)),
        (2, f"{smooth(25, 300)}+melbands:{whole(4, 40)}"),
        (17, f"resample:{rate(450, 1300)}"),
        (8, f"resample:{rate(240, 3000)}"),
        (6, f"resample:{rate(240, 2000)},filter={rng.choice(['hann', 'hann', 'none'])}"),
        (3, f"resample:{rate(3200, 11000)}"),
        (5, f"thirdoctave:{between(40, 200, 5, rng)}"),
        (2, f"thirdoctave:{between(125, 1000, 25, rng)}"),
        (3, f"melbands:{whole(2, 30)}"),
        (2.5, f"cepstrum:{whole(2, 13)}"),
        (1, f"{smooth(25, 250)}+cepstrum:{whole(4, 30)}"),
        (3, f"lowpass:{edge_hz},order={whole(2, 20)}"),
        (3, f"bandstop:{edge_hz}-{rate(2 * edge_hz, 9000)},order={whole(2, 12)}"),
        (2, f"reverse:{whole(20, 160)}"),
        (2, f"drop:keep={(keep := int(whole(20, 200)))},every={whole(1.5 * keep, 4 * keep)}"),
        (1.5, f"shred:{(block := int(whole(10, 60)))},scope={whole(2.5 * block, 300)}ms"),
        (0.5, f"mcadams:{rng.uniform(0.55, 0.9):.2f}"),
    ]
    unordered = [
        (2, f"shred:{whole(50, 500)}"),
        (1, "splice"),
        (1, "reverse:pauses"),
        (0.5, f"mute,threshold={rng.uniform(0.5, 0.99):.2f},margin=0"),
    ]
    weights, specs = zip(*ordered, *unordered, strict=True)
    # The kinds take their turns, so that each has exactly its share of the family.
    place = np.searchsorted(np.cumsum(weights) / sum(weights), (number + 0.5) / SIZE)
    return Member(specs[place], place < len(ordered))

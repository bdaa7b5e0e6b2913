"""Training goes in rounds, and ends early where the leak is plain and validation speakers gain no more."""

from typing import NamedTuple

from speechleak.attackers.interface import Briefing

_PAUSES, _SHORTEST_ROUND = (1 / 8, 1 / 4, 1 / 2), 20
_FEWEST_SPEAKERS = 3
_PLAIN, _NEARLY_ALL, _WORTH_A_ROUND = 60, 97, 2


class Leaks(NamedTuple):
    ordered: float
    bag: float


def round_ends(briefing: Briefing, steps: int) -> list[int]:
    """The steps that end each round. There is one round alone where validation cannot tell when to stop."""
    real = {utterance.speaker for utterance in briefing.validation if not utterance.synthetic}
    can_tell = {
        "quick": bool(briefing.validation),
        "standard": len(real) >= _FEWEST_SPEAKERS,  # Synthetic voices are easier than the tested ones.
        "thorough": False,
    }[briefing.effort]
    # Validation has no other talk, so it does not show when the attacker has learnt to pass over that.
    earlier = (round(share * steps) for share in _PAUSES if can_tell and briefing.context == "none")
    return [*(end for end in earlier if end >= _SHORTEST_ROUND), steps]


def gains_no_more(now: Leaks, before: Leaks) -> bool:
    """A failed attack must have had every step, so a leak that is not plain never ends training."""
    gain = max(now.ordered - before.ordered, now.bag - before.bag)
    return now.ordered >= _NEARLY_ALL or (max(now) >= _PLAIN and gain < _WORTH_A_ROUND)

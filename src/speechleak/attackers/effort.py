"""What `--effort` means, in training steps."""

import math
from collections.abc import Iterable

from speechleak.attackers.interface import Effort
from speechleak.corpora.corpus import Utterance, by_speaker

TUNING_SECONDS_A_STEP = 50
STOPPED_EARLY = (
    "The attacker stopped training once the leak was plain, so it could find a little more: --effort "
    "thorough takes every step."
)

# Steps for a corpus of 1,500 training words.
_CONVNET = {"quick": 200, "standard": 1000, "thorough": 4000}
_STEPS_AN_HOUR = 500
# The most steps, and the most passes over the corpus.
_TUNING = {"quick": (60, 2), "standard": (800, 4), "thorough": (3600, 16)}


def variety(utterances: Iterable[Utterance]) -> int:
    """Real words to learn from. A speaker's hundredth clip teaches little more."""
    real = by_speaker(utterance for utterance in utterances if not utterance.synthetic)
    return sum(min(sum(len(u.words) for u in said), 100) for said in real.values())


def convnet_steps(effort: Effort, words: int) -> int:
    """They grow with the square root of the corpus's variety. Quick effort stays quick on any corpus."""
    growth = min(max((words / 1500) ** 0.5, 0.8), 1 if effort == "quick" else 4)
    return round(_CONVNET[effort] * growth)


def extra_speech_steps(steps: int, hours: float) -> int:
    """As many again, unless that would pass over the extra speech more than four times."""
    return min(steps, math.ceil(hours * _STEPS_AN_HOUR))


def tuning_steps(effort: Effort, steps_a_pass: int, clean: bool) -> int:
    """Thorough effort always makes one whole pass. With nothing hidden there is little to learn."""
    most, passes = _TUNING["quick" if clean else effort]
    return max(min(most, passes * steps_a_pass), steps_a_pass if effort == "thorough" and not clean else 10)


def tuning_steps_with_more_speech(effort: Effort, own_pass: int, whole_pass: int, clean: bool) -> int:
    """Other speech adds steps, up to as many again, instead of taking them from the training corpus."""
    growth = min(whole_pass / own_pass, 2)
    return max(round(tuning_steps(effort, own_pass, clean) * growth), tuning_steps(effort, whole_pass, clean))

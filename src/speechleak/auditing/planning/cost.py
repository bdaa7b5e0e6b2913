"""Rough running times, in seconds on one core of a laptop. They order jobs and never alter a result."""

from speechleak.attackers import effort as efforts
from speechleak.attackers.interface import Effort
from speechleak.attackers.registry import AsrKind, ConvNetKind, TunedAsrKind
from speechleak.auditing.planning.pairings import Pairing
from speechleak.corpora.trials import Chain

_CONVNET_STEP_S = 0.035
_TUNING_STEP_S = 3.6
_WORDS_AN_HOUR = 4500


def seconds_for(pairing: Pairing, effort: Effort, train_hours: float, test_hours: float) -> float:
    kind, clean = pairing.attacker.kind, pairing.attacker.unshreds or not pairing.obfuscation.methods
    # A recording serves in up to three chains.
    attacked_hours = test_hours * sum(
        3 if isinstance(modality, Chain) else 1.3 for modality in pairing.modalities
    )
    seconds = 2 + 6 * (train_hours + attacked_hours)
    if isinstance(kind, ConvNetKind):
        seconds += _CONVNET_STEP_S * (
            kind.steps or efforts.convnet_steps(effort, round(train_hours * _WORDS_AN_HOUR))
        )
    if isinstance(kind, TunedAsrKind):
        steps_a_pass = round(train_hours * 3600 / efforts.TUNING_SECONDS_A_STEP)
        seconds += _TUNING_STEP_S * (kind.steps or efforts.tuning_steps(effort, steps_a_pass, clean))
    if isinstance(kind, AsrKind):
        seconds += attacked_hours * (500 if kind.decode == "open" and not kind.learns else 90)
    return seconds * (1.5 if pairing.attacker.unshreds else 1)

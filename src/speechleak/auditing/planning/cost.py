"""Rough running times, in seconds on one core of a laptop. They order jobs and never alter a result."""

from speechleak.attackers.interface import Effort
from speechleak.auditing.planning.pairings import Pairing
from speechleak.corpora.trials import Chain, Continuous, Conversation

# A recording serves in up to three chains, and the talk around a string is several times as long as it.
_GROWTH: dict[type, float] = {Chain: 3, Conversation: 15, Continuous: 15}


def seconds_for(pairing: Pairing, effort: Effort, train_hours: float, test_hours: float) -> float:
    kind, restorer = pairing.attacker.kind, pairing.attacker.restorer
    nearly_clean = bool(restorer) or not pairing.obfuscation.methods
    attacked_hours = test_hours * sum(
        _GROWTH.get(type(modality), 1.3) * getattr(modality, "hearings", 1) for modality in pairing.modalities
    )
    seconds = 2 + 6 * (train_hours + attacked_hours)
    seconds += kind.seconds(effort, train_hours, attacked_hours, nearly_clean)
    return seconds * (restorer.cost if restorer else 1)

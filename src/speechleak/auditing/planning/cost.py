"""Rough running times, in seconds on one core of a laptop. They order jobs and never alter a result."""

from speechleak.attackers.interface import Effort
from speechleak.auditing.planning.pairings import Pairing
from speechleak.corpora.trials import Chain


def seconds_for(pairing: Pairing, effort: Effort, train_hours: float, test_hours: float) -> float:
    kind, restorer = pairing.attacker.kind, pairing.attacker.restorer
    nearly_clean = bool(restorer) or not pairing.obfuscation.methods
    # A recording serves in up to three chains.
    attacked_hours = test_hours * sum(
        3 if isinstance(modality, Chain) else 1.3 for modality in pairing.modalities
    )
    seconds = 2 + 6 * (train_hours + attacked_hours)
    seconds += kind.seconds(effort, train_hours, attacked_hours, nearly_clean)
    return seconds * (restorer.cost if restorer else 1)

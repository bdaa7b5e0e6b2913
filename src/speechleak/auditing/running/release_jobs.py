"""Jobs that pass trials through a slow obfuscation, so that idle cores do it while an attacker trains."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from speechleak.auditing.running.jobs import AttackJob, released
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint
from speechleak.corpora.corpus import content_fingerprint
from speechleak.corpora.trials import Trial
from speechleak.obfuscations.channel import Channel

_TRIALS_A_JOB = 100


@dataclass(frozen=True)
class ReleaseJob:
    """It only fills the cache. An attacker that gets to a trial first makes that release itself."""

    channel: Channel
    trials: tuple[Trial, ...]
    keys: list[str]

    seconds = 1  # Less than any attack, so that no attack waits for a core.
    uses_all_cores = False

    @property
    def label(self) -> str:
        return f"releases of {self.channel.obfuscation}"

    @property
    def model(self) -> str:
        return self.keys[0]

    def run(self, keys: Sequence[str], device: str, progress: Callable[[float], None]) -> dict[str, Any]:
        try:
            for hearing in (hearing for trial in self.trials for hearing in trial.hearings):
                released(hearing, self.channel)
        except SpeechleakError as error:
            raise SpeechleakError(f"Making {self.label}: {error}") from error
        return {self.keys[0]: {}}


def release_jobs(attacks: Iterable[AttackJob]) -> Iterator[ReleaseJob]:
    """Attackers that meet the same trials give jobs with the same key, of which only one is run."""
    for attack in attacks:
        channel = attack.briefing.channel
        for test in attack.tests if channel.obfuscation.costly else ():
            for trials in batched((*test.trials, *test.validation), _TRIALS_A_JOB, strict=False):
                said = [(trial.seed, trial.modality, content_fingerprint(trial.parts)) for trial in trials]
                yield ReleaseJob(channel, trials, [fingerprint(channel.key, channel.condition, said)])

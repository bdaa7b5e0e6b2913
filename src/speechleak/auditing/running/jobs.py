"""One attacker, trained once, against one obfuscation."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speechleak.attackers.interface import Attacker, Briefing, Intercept, OracleIntercept
from speechleak.attackers.registry import AttackerSpec, UsersKind
from speechleak.attackers.word_search import CANDIDATES
from speechleak.audio.releases import Release, Waveform, values, with_values
from speechleak.auditing.running.release_cache import cached_release
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import Speech, Trial
from speechleak.obfuscations.channel import Channel

# About four minutes of audio for jobs that run side by side, and half an hour to fill a large model's batch.
_VALUES_AT_ONCE, _VALUES_FOR_A_LARGE_MODEL = 2**22, 2**25
_progress: ContextVar[Callable[[float], None]] = ContextVar("progress")


def _report_training(done: float) -> None:
    """The audit's own callback refers to the job and so to its trials, which no attacker may be handed."""
    _progress.get()(0.9 * done)


@dataclass(frozen=True)
class Test:
    """The trials of one modality."""

    key: str
    trials: tuple[Trial, ...]
    oracle: bool


@dataclass(frozen=True)
class AttackJob:
    label: str
    seconds: float
    """A rough estimate, for ordering jobs and showing progress."""
    attacker: AttackerSpec
    briefing: Briefing
    tests: tuple[Test, ...]

    @property
    def keys(self) -> list[str]:
        return [test.key for test in self.tests]

    @property
    def model(self) -> str:
        return self.briefing.key

    @property
    def uses_all_cores(self) -> bool:
        return self.attacker.kind.uses_all_cores

    def run(self, keys: Sequence[str], device: str, progress: Callable[[float], None]) -> dict[str, Any]:
        """By test: every trial's ranked guesses, and whether it came through unchanged."""
        remarks: list[str] = []
        _progress.set(progress)
        briefing = replace(self.briefing, device=device, progress=_report_training, remark=remarks.append)
        try:
            attacker = self.attacker.build(briefing)
            return {
                test.key: self._attack(attacker, test) | {"remarks": remarks}
                for test in self.tests
                if test.key in keys
            }
        except SpeechleakError as error:
            raise SpeechleakError(f"{self.label}: {error}") from error
        except Exception as error:
            if isinstance(self.attacker.kind, UsersKind):
                raise SpeechleakError(f"{self.label} failed: {type(error).__name__}: {error}") from error
            raise

    def _attack(self, attacker: Attacker, test: Test) -> dict[str, Any]:
        # In corpus order, a trial's place would give its word away.
        order = rng_for(test.trials[0].seed, "order").permutation(len(test.trials))
        guesses: list[list[str]] = []
        unchanged: list[bool] = []
        for intercepts in self._intercepts([test.trials[index] for index in order], test.oracle, unchanged):
            answers = list(attacker.guess(intercepts))
            if len(answers) != len(intercepts):
                raise SpeechleakError(f"It gave {len(answers)} guesses for {len(intercepts)} trials.")
            guesses += map(_ranked, answers)
        places = np.argsort(order)
        return {
            "guesses": [guesses[place] for place in places],
            "unchanged": [unchanged[place] for place in places],
        }

    def _intercepts(
        self, trials: list[Trial], oracle: bool, unchanged: list[bool]
    ) -> Iterator[list[Intercept]]:
        waiting: list[Intercept] = []
        size, most = 0, _VALUES_FOR_A_LARGE_MODEL if self.uses_all_cores else _VALUES_AT_ONCE
        for trial in trials:
            speech, release = released(trial, self.briefing.channel)
            unchanged.append(
                isinstance(release, Waveform) and np.array_equal(release.samples, speech.samples)
            )
            # A copy, since a view would lead back to the clean audio.
            told = (
                with_values(release, values(release).copy()),
                len(self.briefing.vocabulary.sensitive(trial.words)),
                trial.modality,
            )
            waiting.append(
                OracleIntercept(*told, speech.boundaries)
                if oracle and speech.boundaries
                else Intercept(*told)
            )
            if (size := size + max(values(release).size, len(speech.samples))) > most:
                yield waiting
                waiting, size = [], 0
        if waiting:
            yield waiting


def heard(trial: Trial, channel: Channel) -> Speech:
    """The trial as it reaches the device."""
    return channel.condition.apply(trial.speech(), rng_for(trial.seed, "surroundings"))


def released(trial: Trial, channel: Channel) -> tuple[Speech, Release]:
    """What the device hears and what it lets out: the same for every attacker."""
    speech = heard(trial, channel)
    return speech, cached_release(channel, speech, trial.seed)


def _ranked(guess: object) -> list[str]:
    ranked = [guess] if isinstance(guess, str) else guess
    if not isinstance(ranked, Sequence) or not ranked or not all(isinstance(text, str) for text in ranked):
        raise SpeechleakError(
            f"It guessed {guess!r}. A guess is a string, or a list of them with the likeliest first."
        )
    return [" ".join(text.replace("|", " ").split()) for text in ranked[:CANDIDATES]]

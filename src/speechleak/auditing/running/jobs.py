"""One attacker, trained once, against one obfuscation."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speechleak.attackers.effort import STOPPED_EARLY
from speechleak.attackers.hearings import guess_together
from speechleak.attackers.interface import (
    Attacker,
    Briefing,
    Candidate,
    Intercept,
    OracleIntercept,
    guesses_of,
)
from speechleak.attackers.registry import AttackerSpec
from speechleak.audio.releases import RATE_HZ, Release, Waveform, is_silent, values, with_values
from speechleak.auditing.results.records import TrialResult, as_stored
from speechleak.auditing.running.release_cache import cached_release
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.corpora.trials import Speech, Trial
from speechleak.learning.blindness.outcome import Visibility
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
    validation: tuple[Trial, ...]
    """Of validation speakers. Their guesses are kept for weighing and calibrating attackers' scores."""
    training: tuple[Trial, ...]
    """Of the speech that the attacker learnt from. Their leak tells what more speech could give."""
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
        """By test: the results of its trials, and the attacker's remarks."""
        remarks: list[str] = []
        _progress.set(progress)
        briefing = replace(self.briefing, device=device, progress=_report_training, remark=remarks.append)
        try:
            attacker = self.attacker.build(briefing)
            shared = {"remarks": remarks, "visibility": self._visibility(attacker, briefing)}
            tests = [test for test in self.tests if test.key in keys]
            if STOPPED_EARLY in remarks:  # Training trials serve only a bound, and then there is none.
                tests = [replace(test, training=()) for test in tests]
            return {test.key: self._attack(attacker, test) | shared for test in tests}
        except SpeechleakError as error:
            raise SpeechleakError(f"{self.label}: {error}") from error
        except Exception as error:
            if self.attacker.kind.runs_code:
                raise SpeechleakError(f"{self.label} failed: {type(error).__name__}: {error}") from error
            raise

    def _visibility(self, attacker: Any, briefing: Briefing) -> Visibility | None:
        if (
            not (self.attacker.kind.has_front_end and briefing.channel.obfuscation.methods)
            or self.attacker.restorer
        ):
            return None
        from speechleak.learning.blindness.check import visibility  # It loads PyTorch.

        return visibility(briefing.channel, briefing.train, attacker.front_end, briefing.seed)

    def _attack(self, attacker: Attacker, test: Test) -> dict[str, Any]:
        # Together, so that the attacker cannot tell non-target trials by their company.
        tested = self._results(attacker, test.trials, test.oracle)
        results = {
            "test": [result for result in tested if result.reference],
            "non_targets": [result for result in tested if not result.reference],
        }
        scored = any(result.log_probabilities for result in results["test"])
        for role, trials in (("validation", test.validation), ("training", test.training)):
            results[role] = self._results(attacker, trials, test.oracle) if scored else []
        return {role: [result._asdict() for result in found] for role, found in results.items()}

    def _results(self, attacker: Attacker, trials: Sequence[Trial], oracle: bool) -> list[TrialResult]:
        # In corpus order, a trial's place would give its word away.
        order = rng_for(trials[0].seed, "order").permutation(len(trials)) if trials else ()
        results = []
        for batch in self._batches([trials[index] for index in order], oracle):
            hearings = [intercepts for _, intercepts in batch]
            if len(hearings[0]) > 1:
                guesses = guess_together(attacker, self.briefing.vocabulary, hearings)
            else:
                guesses = guesses_of(attacker, [intercept for (intercept,) in hearings])
            results += [_with_guess(result, guess) for (result, _), guess in zip(batch, guesses, strict=True)]
        return results

    def _batches(
        self, trials: list[Trial], oracle: bool
    ) -> Iterator[list[tuple[TrialResult, list[Intercept]]]]:
        """Each trial's result, still without a guess, and what the attacker is told of each hearing."""
        waiting = []
        size, most = 0, _VALUES_FOR_A_LARGE_MODEL if self.uses_all_cores else _VALUES_AT_ONCE
        for trial in trials:
            hearings = [released(hearing, self.briefing.channel) for hearing in trial.hearings]
            result = TrialResult(
                trial.id,
                trial.speaker,
                " ".join(trial.words),
                (),
                any(
                    isinstance(after, Waveform) and np.array_equal(after.samples, before.samples)
                    for before, after in hearings
                ),
                silent=all(is_silent(release) for _, release in hearings),
                seconds=round(sum(len(speech.samples) for speech, _ in hearings) / RATE_HZ, 2),
            )
            waiting.append((result, [self._intercept(trial, *hearing, oracle) for hearing in hearings]))
            size += sum(max(values(release).size, len(speech.samples)) for speech, release in hearings)
            if size > most:
                yield waiting
                waiting, size = [], 0
        if waiting:
            yield waiting

    def _intercept(self, trial: Trial, speech: Speech, release: Release, oracle: bool) -> Intercept:
        told = (
            with_values(release, values(release).copy()),  # A view would lead back to the clean audio.
            trial.missing_words or len(self.briefing.vocabulary.sensitive(trial.words)),
            trial.modality,
        )
        return OracleIntercept(*told, speech.boundaries) if oracle and speech.boundaries else Intercept(*told)


def heard(trial: Trial, channel: Channel) -> Speech:
    """The trial as it reaches the microphone."""
    return channel.condition.apply(trial.speech(), rng_for(trial.seed, "surroundings"))


def released(trial: Trial, channel: Channel) -> tuple[Speech, Release]:
    """The trial before and after the obfuscation: the same for every attacker."""
    speech = heard(trial, channel)
    return speech, channel.received(cached_release(channel, speech, trial.seed))


def _with_guess(result: TrialResult, candidates: Sequence[Candidate]) -> TrialResult:
    scores = [each.log_probability for each in candidates if each.log_probability is not None]
    return result._replace(
        candidates=tuple(" ".join(each.text.replace("|", " ").split()) for each in candidates),
        log_probabilities=as_stored(scores),
    )

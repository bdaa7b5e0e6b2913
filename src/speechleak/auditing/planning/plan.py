"""From a study to jobs. Whatever can be refused is refused here, before any training."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from speechleak.attackers.asr.models.hub import check_language
from speechleak.attackers.interface import Briefing, Context
from speechleak.attackers.registry import AttackerSpec
from speechleak.audio.releases import RATE_HZ, Spectrogram, Waveform
from speechleak.auditing.planning.brought_speech import Brought, BroughtSpeech
from speechleak.auditing.planning.conditions import conditions_of
from speechleak.auditing.planning.corpora import StudyCorpora
from speechleak.auditing.planning.cost import seconds_for
from speechleak.auditing.planning.extra_trials import in_groups, sample_of
from speechleak.auditing.planning.pairings import (
    Pairing,
    check_job_count,
    check_size,
    make_pairings,
    obfuscations_of,
    with_defaults,
)
from speechleak.auditing.planning.planned_run import PlannedRun
from speechleak.auditing.planning.probing import probed
from speechleak.auditing.planning.trial_sets import TrialSet, TrialSets
from speechleak.auditing.results.records import FULL_EFFORT, Cell, Run
from speechleak.auditing.running.jobs import AttackJob, Test
from speechleak.auditing.study import Study
from speechleak.base.cache import code_fingerprint
from speechleak.base.errors import SpeechleakError
from speechleak.base.seeds import fingerprint, seed_for
from speechleak.corpora.conditions import Condition
from speechleak.corpora.corpus import SYNTHETIC_NOTE, Utterance, content_fingerprint, hours_of
from speechleak.corpora.splits import Split
from speechleak.corpora.trials import Chain, Modality, Searched, Trial, modality_name
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel

MOST_WORDS = 2000
_LIBRARIES = ("speechleak", "numpy", "scipy", "av", "soundfile", "soxr", "rapidfuzz", "torch", "transformers")
_BOUNDARIES_MOVED = (
    "the shuffle is wider than a word, so the original's boundaries mean nothing in the release"
)
_NOT_REASSEMBLED = "No attacker here reassembles its pieces behind a later step, so more may leak."


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def software_fingerprint(*more_layers: str) -> str:
    layers = ("base", "metrics", "audio", "corpora", "obfuscations", "restorers", "learning", "attackers")
    return fingerprint(versions(), code_fingerprint(*layers, "auditing", *more_layers))


class _SplitKey(NamedTuple):
    """What decides who is trained on and who is tested: the arguments of `StudyCorpora.folds`."""

    source: str
    training: tuple[str, ...]
    vocabulary: Vocabulary
    trained_on: bool
    pretrained: bool


class Plan:
    def __init__(self, study: Study) -> None:
        check_size(study)
        # A model that cannot be had fails before a corpus is downloaded.
        for kind in (entry.spec.kind.in_language(study.spoken_language) for entry in study.attacker or ()):
            kind.fingerprint()
            for model in kind.models:
                check_language(model, study.spoken_language)
        conditions = conditions_of(study)
        self.corpora = StudyCorpora(study)
        self.study = with_defaults(study, self.corpora.summaries)
        speech = [each for source in study.corpus for each in self.corpora[source].utterances]
        self.channels = {
            each: probed(Channel(each, key=fingerprint(software_fingerprint(), each.fingerprint())), speech)
            for each in obfuscations_of(study)
        }
        obfuscations = [channel.obfuscation for channel in self.channels.values()]
        pairings, self._notes = make_pairings(self.study, self.corpora.summaries, obfuscations)
        self._trained_on = {pairing.corpus for pairing in pairings if pairing.corpus in pairing.training}
        self._pretrained = {pairing.corpus for pairing in pairings if pairing.attacker.knows_speakers}
        if study.extra_speech and not any(pairing.attacker.kind.brings_speech for pairing in pairings):
            raise SpeechleakError("No attacker here learns from --extra-speech: add convnet or asr-tuned.")
        if study.extra_speech:
            self._notes += [
                f"{each} has no releases of --extra-speech, so that is not used against it."
                for each in obfuscations
                if each.folder
            ]
        self._notes += [
            f"{each} is slow, so convnet trains on each of its releases several times."
            for each in obfuscations
            if each.slow
        ]
        self._speech = BroughtSpeech(self.study, self.corpora.set_aside_in)
        self._brought = cache(
            lambda key, number: self._speech.for_fold(self._folds(*key)[number], key.vocabulary)
        )
        self._sets, self._talk = TrialSets(self.corpora), cache(self._training_talk)
        # Many pairings share their folds, trials and fingerprints.
        self._folds, self._trials = cache(self.corpora.folds), cache(self._make_trials)
        self._fingerprint = cache(lambda described: described.fingerprint())
        self._vocabulary, self._untested = cache(self.corpora.vocabulary), cache(self.corpora.untested)
        self._validation = cache(self._validation_trials)
        self._content = cache(self._training_fingerprint)
        self.attributes: dict[str, dict[str, dict[str, dict[str, str]]]] = {}
        self.jobs: list[AttackJob] = []
        self.runs: dict[Cell, PlannedRun] = {}
        check_job_count(len(conditions) * sum(len(self._folds(*self._split_key(each))) for each in pairings))
        for condition in conditions:
            for pairing in pairings:
                self._add(pairing, condition)
        if not self.runs:
            raise SpeechleakError(f"There are no trials. {' '.join(self.notes)}")

    @property
    def notes(self) -> list[str]:
        synthetic = any(self.corpora[source].synthetic for source in self.study.corpus)
        return list(
            dict.fromkeys(
                [
                    *[SYNTHETIC_NOTE] * synthetic,
                    *self._notes,
                    *self.corpora.notes,
                    *self._speech.notes,
                    *self._sets.notes,
                ]
            )
        )

    def _split_key(self, pairing: Pairing) -> _SplitKey:
        vocabulary = self._vocabulary(pairing.corpus, pairing.training)
        return _SplitKey(
            pairing.corpus,
            pairing.training,
            vocabulary,
            pairing.corpus in self._trained_on,
            pairing.corpus in self._pretrained,
        )

    def _add(self, pairing: Pairing, condition: Condition) -> None:
        split_key = self._split_key(pairing)
        vocabulary = split_key.vocabulary
        if len(vocabulary.words or ()) > MOST_WORDS:
            raise SpeechleakError(
                f"{len(vocabulary.words or ())} sensitive words are over the limit of {MOST_WORDS}."
            )
        channel = replace(
            self.channels[pairing.obfuscation],
            condition=condition,
            keeps_channels=pairing.attacker.kind.has_front_end,
        )
        # On clean audio there is nothing to restore, so that control is the plain attacker's.
        restorer = pairing.attacker.restorer if pairing.obfuscation.methods else None
        attacker = AttackerSpec(pairing.attacker.kind.in_language(vocabulary.language), restorer)
        for number in range(len(self._folds(*split_key))):
            # Other talk needs a model of its own, so that it never alters the figures for words alone.
            by_context = defaultdict(list)
            for modality in pairing.modalities:
                tried = self._trials(split_key, number, modality)
                if tried.targets and self._can_read(pairing, channel, tried.targets):
                    by_context[tried.context].append(modality)
            for context, modalities in by_context.items():
                self._add_job(
                    replace(pairing, modalities=tuple(modalities)), attacker, channel, number, context
                )

    def _add_job(
        self, pairing: Pairing, attacker: AttackerSpec, channel: Channel, number: int, context: Context
    ) -> None:
        effort, seed, split_key = (
            self.study.effort,
            seed_for(self.study.seed, "attacker"),
            self._split_key(pairing),
        )
        assert effort
        fold, vocabulary = self._folds(*split_key)[number], split_key.vocabulary
        # A folder has releases of the corpus alone.
        brings = attacker.kind.brings_speech and not channel.recorded_only
        brought = self._brought(split_key, number) if brings else Brought()
        talk = self._talk(split_key, number) if brings and context != "none" else ()
        key = fingerprint(
            channel.key, channel.condition, self._fingerprint(attacker.kind), attacker.prefix, effort, seed,
            vocabulary.language, self._content(split_key, number), brought.key,
            context, content_fingerprint(talk),
        )  # fmt: skip
        tests = []
        for modality in pairing.modalities:
            tried = self._trials(split_key, number, modality)
            run = self._run(pairing, tried, vocabulary, channel)
            asked = (attacker.describe(full=True), vocabulary.words, modality, tried.key)
            tests.append(self._test(fingerprint(key, asked), run, split_key, number, modality))
            run.folds.append(fold)
            run.lacking.extend(brought.lacking)
            run.tests.append(tests[-1])
        briefing = Briefing(
            vocabulary, channel, fold.train, fold.validation, effort, seed, key=key,
            synthetic=brought.synthetic, extra_speech=brought.extra, context=context, talk=talk,
        )  # fmt: skip
        label = f"{attacker} against {pairing.obfuscation} on {self.corpora[pairing.corpus].name}"
        seconds = seconds_for(pairing, effort, hours_of(fold.train), hours_of(fold.test))
        self.jobs.append(AttackJob(label, seconds, attacker, briefing, tuple(tests)))

    def _test(self, key: str, run: PlannedRun, split_key: _SplitKey, number: int, modality: Modality) -> Test:
        tried, empty = self._trials(split_key, number, modality), run.empty
        # Only a bound needs training trials, and only a bound on real voices at full effort is ever given.
        can_bound = empty.cell.spec.kind.fits_training_speech and not empty.synthetic
        wanted = can_bound and empty.effort in FULL_EFFORT and run.channel.obfuscation.methods
        said = in_groups(self._folds(*split_key)[number].train, self.study.seed) if wanted else ()
        return Test(
            key,
            (*tried.targets, *tried.non_targets),
            self._validation(split_key, number, modality),
            sample_of(self._sets.untested(split_key.training, said, modality, split_key.vocabulary)),
            empty.cell.knowledge == "oracle",
        )

    def _training_talk(self, split_key: _SplitKey, number: int) -> tuple[Utterance, ...]:
        fold = self._folds(*split_key)[number]
        return self._sets.training_talk(split_key.training, fold, split_key.vocabulary)

    def _training_fingerprint(self, split_key: _SplitKey, number: int) -> str:
        fold: Split = self._folds(*split_key)[number]
        return fingerprint(content_fingerprint(fold.train), content_fingerprint(fold.validation))

    def _make_trials(self, split_key: _SplitKey, number: int, modality: Modality) -> TrialSet:
        folds: list[Split] = self._folds(*split_key)
        tried = self._sets.tested(split_key.source, folds[number].test, modality, split_key.vocabulary)
        corpus, name = self.corpora[split_key.source].name, modality_name(tried.modality)
        described = {trial.id: facts for trial in tried.targets if (facts := trial.attributes)}
        self.attributes.setdefault(corpus, {}).setdefault(name, {}).update(described)
        if isinstance(modality, Searched) and tried.targets and not tried.non_targets:
            self._notes.append(
                f"{name} on {corpus}: every window holds a string, so no false alarm can be counted."
            )
        speakers = {utterance.speaker for utterance in folds[number].test}
        if too_few := len(speakers - {trial.speaker for trial in tried.targets}):
            fold = f" in fold {number + 1}" * (len(folds) > 1)
            again = " Each hearing takes other recordings of the words." * (
                getattr(modality, "hearings", 1) > 1
            )
            self._notes.append(
                f"{name} on {corpus}: {too_few} of {len(speakers)} "
                f"test speakers{fold} have too few clips and are left out.{again}"
            )
        return tried

    def _validation_trials(self, split_key: _SplitKey, number: int, modality: Modality) -> tuple[Trial, ...]:
        """Trials like the tested ones. Read speech that is only trained on gives none."""
        summaries = self.corpora.summaries
        tested = summaries[split_key.source]
        if any(summaries[other].read_speech != tested.read_speech for other in split_key.training):
            return ()
        fold: Split = self._folds(*split_key)[number]
        said = [utterance for utterance in fold.validation if tested.has_strings or len(utterance.words) == 1]
        sources = split_key.training or [split_key.source]
        return sample_of(self._sets.untested(sources, said, modality, split_key.vocabulary))

    def _can_read(self, pairing: Pairing, channel: Channel, trials: Sequence[Trial]) -> bool:
        obfuscation = pairing.obfuscation
        restorer = pairing.attacker.restorer_against(obfuscation)
        assert not isinstance(restorer, str)
        if restorer:
            longest = max(trials, key=lambda trial: sum(part.sound.length for part in trial.parts))
            if problem := restorer.over_limit(len(longest.speech().samples) / RATE_HZ):
                raise SpeechleakError(problem)
        release = channel.silence
        assert release
        if restorer and not restorer.reads(release):
            self._notes.append(f"Left out: {pairing.attacker} on {obfuscation}, which it cannot restore.")
            return False
        if not (
            restorer or pairing.attacker.kind.reads_any_frames or isinstance(release, Waveform | Spectrogram)
        ):
            self._notes.append(f"Left out: {pairing.attacker} on {obfuscation}, whose frames it cannot read.")
            return False
        return True

    def _run(self, pairing: Pairing, tried: TrialSet, vocabulary: Vocabulary, channel: Channel) -> PlannedRun:
        corpora, kind, shred = self.corpora, pairing.attacker.kind, pairing.obfuscation.shred
        on_chains = isinstance(tried.targets[0].modality, Chain)
        knowledge = "oracle" if kind.needs_boundaries and on_chains else kind.knowledge()
        conditions = (tried.condition, str(channel.condition), "known speakers" * self.study.known_speakers)
        cell = Cell(
            corpora[pairing.corpus].name, "+".join(corpora[source].name for source in pairing.training),
            modality_name(tried.modality), str(pairing.obfuscation), str(pairing.attacker), knowledge,
            ", ".join(filter(None, conditions)),
        )  # fmt: skip
        invalid = (
            _BOUNDARIES_MOVED
            if knowledge == "oracle" and on_chains and shred and shred.scope != "word"
            else ""
        )
        obfuscation = pairing.obfuscation
        hidden_cuts = len(obfuscation.shuffles) > 1 or any(
            each.cuts_by_level for each in obfuscation.methods[:-1]
        )
        effort = "custom" if kind.custom else str(self.study.effort)
        empty = Run(
            cell,
            (),
            vocabulary,
            effort,
            corpora[pairing.corpus].synthetic,
            invalid,
            shuffled=bool(pairing.obfuscation.shuffle),
            untested=(*self._untested(pairing.corpus, pairing.training), *[_NOT_REASSEMBLED] * hidden_cuts),
        )
        return self.runs.setdefault(cell, PlannedRun(empty, channel, [], pairing.corpus))

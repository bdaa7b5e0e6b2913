"""The jobs that measure what each release is still good for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechleak.auditing.estimates import UTILITY_S
from speechleak.auditing.plan import Plan, software_fingerprint
from speechleak.auditing.records import Usefulness
from speechleak.base.seeds import fingerprint, rng_for
from speechleak.corpora.conditions import Sounds
from speechleak.corpora.corpus import Corpus, content_fingerprint
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import Split, splits
from speechleak.corpora.survey import survey
from speechleak.corpora.trials import as_one_word
from speechleak.metrics.intervals import Estimate
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.utility.event_clips import read_events

_CLIPS_FOR_BIT_RATE = 16


@dataclass(frozen=True)
class UtilityJob:
    obfuscation: Obfuscation
    measure: str
    data: str
    split: Split
    noise: Sounds | None
    seed: int
    keys: list[str]

    seconds = UTILITY_S
    uses_all_cores = False

    @property
    def label(self) -> str:
        return f"{self.measure.replace('_', ' ')} under {self.obfuscation}"

    @property
    def model(self) -> str:
        return self.keys[0]

    def run(self, keys: Sequence[str], device: str, progress: Callable[[float], None]) -> dict[str, Any]:
        found = self._measure()
        return {self.keys[0]: {"figure": [found.value, found.ci_low, found.ci_high]}}

    def _measure(self) -> Estimate:
        from speechleak.utility import activity, events, speakers  # They load PyTorch.

        if self.measure == "speech_activity":
            return activity.speech_activity(self.obfuscation, self.split, self.noise, self.seed)
        if self.measure == "sound_events":
            return events.sound_events(self.obfuscation, self.split.test, self.seed)
        if self.measure == "speaker_eer":
            return speakers.speaker_error(self.obfuscation, self.split, self.seed)
        clips = self.split.test[:: max(1, len(self.split.test) // _CLIPS_FOR_BIT_RATE)]
        rates = [
            self.obfuscation.release(as_one_word(clip.samples()), rng_for(self.seed)).bits_per_second
            for clip in clips
        ]
        return Estimate(sum(rates) / len(rates) / 1000, 0, 1)

    def result(self, outcomes: dict[str, Any]) -> Usefulness:
        value, low, high = outcomes[self.keys[0]]["figure"]
        return Usefulness(str(self.obfuscation), self.measure, value, low, high, self.data)


def utility_jobs(plan: Plan) -> list[UtilityJob]:
    study, materials = plan.study, plan.materials
    if not study.wants_utility:
        return []

    def surveyed(corpus: Corpus) -> Corpus:
        good, problems = survey(corpus, study.channel)
        materials.set_aside(problems)
        return good

    def halves(corpus: Corpus) -> tuple[str, Split]:
        split = splits(corpus, study.seed)[0]
        return corpus.name, Split(split.train + split.validation, (), split.test)

    audited = halves(materials.corpora[study.corpus[0]])
    speech = (
        halves(surveyed(open_corpus(study.activity_corpus).saying(Vocabulary(None))))
        if study.activity_corpus
        else audited
    )
    data = {"kbit_per_s": speech, "speech_activity": speech, "speaker_eer": audited}
    speakers = [utterance.speaker for utterance in audited[1].test]
    if not 1 < len(set(speakers)) < len(speakers):
        del data["speaker_eer"]
        materials.notes.append(
            f"Whether the speaker stays recognisable is unmeasured: {audited[0]} needs two test speakers, "
            "and two recordings of one of them."
        )
    if study.events:
        clips = surveyed(read_events(Path(study.events), study.seed))
        data["sound_events"] = clips.name, Split((), (), clips.utterances)
    noise = Sounds.read(Path(study.activity_noise)) if study.activity_noise else None
    contents = {
        measure: (content_fingerprint(split.train), content_fingerprint(split.test))
        for measure, (_, split) in data.items()
    }
    jobs = []
    for obfuscation in dict.fromkeys([Obfuscation(), *map(Obfuscation.parse, study.obfuscation)]):
        if obfuscation.folder:
            materials.notes.append(
                f"The utility of {obfuscation} is unmeasured, since it has not processed those sounds."
            )
            continue
        shaping = (software_fingerprint("utility"), obfuscation.fingerprint(), study.seed)
        for measure, (name, split) in data.items():
            key = fingerprint(
                shaping, measure, contents[measure], noise if measure == "speech_activity" else None
            )
            jobs.append(UtilityJob(obfuscation, measure, name, split, noise, study.seed, [key]))
    return jobs

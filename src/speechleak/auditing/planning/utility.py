"""Which utility measures a study gets, and on what data."""

from dataclasses import replace
from pathlib import Path

from speechleak.auditing.planning.pairings import check_job_count
from speechleak.auditing.planning.plan import Plan, software_fingerprint
from speechleak.auditing.running.utility_jobs import UtilityJob
from speechleak.base.seeds import fingerprint
from speechleak.corpora.conditions import Sounds
from speechleak.corpora.corpus import Corpus, content_fingerprint
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import Split, splits
from speechleak.corpora.survey import survey
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.utility.event_clips import read_events
from speechleak.utility.speaker_pairs import with_pairs


def utility_jobs(plan: Plan) -> list[UtilityJob]:
    study, corpora = plan.study, plan.corpora
    if not study.wants_utility:
        return []

    def surveyed(corpus: Corpus) -> Corpus:
        good, problems = survey(corpus, study.channel)
        corpora.set_aside(problems)
        return good

    def halves(corpus: Corpus) -> tuple[str, Split]:
        split = splits(corpus, study.seed)[0]
        return corpus.name, Split(split.train + split.validation, (), split.test)

    audited = halves(corpora[study.corpus[0]])
    speech = (
        halves(surveyed(open_corpus(study.activity_corpus).saying(Vocabulary(None))))
        if study.activity_corpus
        else audited
    )
    data = {"kbit_per_s": speech, "speech_activity": speech, "speaker_eer": audited}
    if not with_pairs(audited[1].test):
        del data["speaker_eer"]
        corpora.notes.append(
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
    for obfuscation, channel in plan.channels.items():
        if obfuscation.folder:
            corpora.notes.append(
                f"The utility of {obfuscation} is unmeasured, since it has not processed those sounds."
            )
            continue
        settings = (software_fingerprint("utility"), obfuscation.fingerprint(), study.seed)
        for measure, (name, split) in data.items():
            key = fingerprint(
                settings, measure, contents[measure], noise if measure == "speech_activity" else None
            )
            jobs.append(
                UtilityJob(
                    replace(channel, keeps_channels=True), measure, name, split, noise, study.seed, [key]
                )
            )
    check_job_count(len(plan.jobs) + len(jobs))
    return jobs

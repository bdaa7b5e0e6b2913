"""What an audit would do, without downloading or training anything."""

import math
from dataclasses import dataclass, replace

from speechleak.audio.files import seconds_of
from speechleak.auditing.planning.corpora import opened, select, summary_of
from speechleak.auditing.planning.cost import seconds_for
from speechleak.auditing.planning.pairings import (
    CorpusSummary,
    Pairing,
    check_job_count,
    check_size,
    make_pairings,
    obfuscations_of,
    sources_of,
    with_defaults,
)
from speechleak.auditing.running.execution import cores, workers
from speechleak.auditing.study import Study
from speechleak.base.sweeps import is_range
from speechleak.corpora.corpus import Corpus
from speechleak.corpora.downloads import DOWNLOADS, is_fetched
from speechleak.corpora.sources import BUILT_IN, NO_CORPUS, is_download
from speechleak.corpora.splits import DEFAULT_FOLDS, splits
from speechleak.corpora.synthetic import kokoro
from speechleak.corpora.synthetic.catalogue import is_shipped
from speechleak.corpora.trials import modality_name
from speechleak.metrics.vocabulary import Vocabulary

_SAMPLED_FILES = 40
_TESTED_SHARE = 0.2


@dataclass(frozen=True)
class DryRun:
    jobs: list[tuple[str, str, str, str, str, float]]
    """Corpus, training corpus, attacker, obfuscation, modalities, and seconds on one core in all."""
    downloads: list[str]
    notes: list[str]
    workers: int
    seconds: float
    """For all the jobs, with so many at a time."""


def estimate(study: Study) -> DryRun:
    searches = study.max_leak and any(map(is_range, study.obfuscation))
    study = study.replace(obfuscation=study.shown)
    check_size(study)
    absent = [source for source in sources_of(study) if is_download(source) and not is_fetched(source)]
    summaries = {
        source: _expected(source) if source in absent else _sampled(study, source)
        for source in sources_of(study)
    }
    study = with_defaults(study, summaries)
    pairings, notes = make_pairings(study, summaries, obfuscations_of(study))
    trained_on = {pairing.corpus for pairing in pairings if pairing.corpus in pairing.training}
    folds = {
        source: study.folds or (DEFAULT_FOLDS if source == "fsdd" else 1) if source in absent
        else len(splits(_selected(study, source)[0], study.seed, study.folds))
        for source in trained_on
    }  # fmt: skip

    conditions = math.prod(map(len, study.condition_axes))

    def folds_of(pairing: Pairing) -> int:
        return folds[pairing.corpus] if pairing.corpus in pairing.training else 1

    def seconds(pairing: Pairing) -> float:
        assert study.effort
        count = folds.get(pairing.corpus, 1)
        tested = summaries[pairing.corpus].hours * (
            _TESTED_SHARE if pairing.corpus in trained_on and count == 1 else 1
        )
        trained = 0.75 * sum(summaries[source].hours for source in pairing.training)
        count = folds_of(pairing)
        return conditions * count * seconds_for(pairing, study.effort, trained, tested / count)

    check_job_count(conditions * sum(folds_of(pairing) for pairing in pairings))
    at_once = min(workers(study), cores())
    jobs, trained_models, total_s = [], set(), 0.0
    for pairing in pairings:
        # One trained model serves every corpus that it is tested on.
        model = (pairing.attacker, pairing.training, pairing.obfuscation)
        again = model in trained_models
        trained_models.add(model)
        cost = seconds(replace(pairing, training=()) if again else pairing)
        total_s += cost / (cores() if pairing.attacker.kind.uses_all_cores else at_once)
        jobs.append(
            (
                summaries[pairing.corpus].name,
                "+".join(summaries[source].name for source in pairing.training),
                str(pairing.attacker),
                str(pairing.obfuscation),
                " ".join(map(modality_name, pairing.modalities)),
                cost,
            )
        )
    models = dict.fromkeys(
        name
        for pairing in pairings
        for name in pairing.attacker.kind.in_language(study.spoken_language).models
    )
    if (study.words or study.language) and not is_shipped(
        Vocabulary.of(study.words, language=study.spoken_language)
    ):
        models[f"{kokoro.MODEL}, to speak the words"] = None
    absent += [source for source in study.extra_speech if is_download(source) and not is_fetched(source)]
    downloads = [
        f"{source}: {DOWNLOADS[source].gigabytes:g} GB from {DOWNLOADS[source].url}" for source in absent
    ]
    return DryRun(
        jobs,
        downloads + [f"the model {model}, unless it is already here" for model in models],
        notes + ["Searching each range takes up to two more settings."] * bool(searches),
        at_once,
        total_s,
    )


def _expected(name: str) -> CorpusSummary:
    read_speech = DOWNLOADS[name].read_speech
    return CorpusSummary(name, read_speech, not read_speech, read_speech, DOWNLOADS[name].hours)


def _selected(study: Study, source: str) -> tuple[Corpus, Vocabulary]:
    """The English digits stand in for synthetic speech that would have to be made first."""
    if source in (BUILT_IN, NO_CORPUS):
        study = study.replace(words=None, language=None)
    return select(study, source, opened(study, source))


def _sampled(study: Study, source: str) -> CorpusSummary:
    corpus, vocabulary = _selected(study, source)
    sample = corpus.utterances[:: math.ceil(len(corpus.utterances) / _SAMPLED_FILES)]
    seconds = sum((utterance.end_s or seconds_of(utterance.path)) - utterance.start_s for utterance in sample)
    return replace(
        summary_of(corpus, vocabulary), hours=seconds / len(sample) * len(corpus.utterances) / 3600
    )

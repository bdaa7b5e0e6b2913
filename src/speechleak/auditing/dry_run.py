"""What an audit would do, without downloading or training anything."""

import math
from dataclasses import dataclass, replace

from speechleak.attackers.registry import AsrKind
from speechleak.audio.files import seconds_of
from speechleak.auditing.estimates import seconds_for
from speechleak.auditing.materials import facts_of, select
from speechleak.auditing.outline import Facts, Pairing, check_size, outline, sources_of, with_defaults
from speechleak.auditing.study import Study
from speechleak.corpora.downloads import DOWNLOADS, is_fetched
from speechleak.corpora.sources import is_download
from speechleak.corpora.splits import DEFAULT_FOLDS, splits
from speechleak.corpora.trials import modality_name

_SAMPLED_FILES = 40
_TESTED_SHARE = 0.2


@dataclass(frozen=True)
class Forecast:
    jobs: list[tuple[str, str, str, str, str, float]]
    """Corpus, training corpus, attacker, obfuscation, modalities, and seconds on one core in all."""
    downloads: list[str]
    notes: list[str]


def forecast(study: Study) -> Forecast:
    check_size(study)
    absent = [source for source in sources_of(study) if is_download(source) and not is_fetched(source)]
    facts = {
        source: _expected(source) if source in absent else _sampled(study, source)
        for source in sources_of(study)
    }
    study = with_defaults(study, facts)
    pairings, notes = outline(study, facts)
    trained_on = {pairing.corpus for pairing in pairings if pairing.corpus in pairing.training}
    folds = {
        source: study.folds or (DEFAULT_FOLDS if source == "fsdd" else 1) if source in absent
        else len(splits(select(study, source)[0], study.seed, study.folds))
        for source in trained_on
    }  # fmt: skip

    def seconds(pairing: Pairing) -> float:
        assert study.effort
        count = folds.get(pairing.corpus, 1)
        tested = facts[pairing.corpus].hours * (
            _TESTED_SHARE if pairing.corpus in trained_on and count == 1 else 1
        )
        trained = 0.75 * sum(facts[source].hours for source in pairing.training)
        count = count if pairing.corpus in pairing.training else 1
        return (
            count
            * seconds_for(pairing, study.effort, trained, tested / count)
            * len(study.snr or [0])
            * len(study.room or [0])
        )

    jobs, tuned = [], set()
    for pairing in pairings:
        # A recogniser that is tuned on read speech serves every corpus.
        model = (pairing.attacker, pairing.training, pairing.obfuscation)
        again = isinstance(pairing.attacker.kind, AsrKind) and model in tuned
        tuned.add(model)
        cost = seconds(replace(pairing, training=()) if again else pairing)
        jobs.append(
            (
                facts[pairing.corpus].name,
                "+".join(facts[source].name for source in pairing.training),
                str(pairing.attacker),
                str(pairing.obfuscation),
                " ".join(map(modality_name, pairing.modalities)),
                cost,
            )
        )
    models = dict.fromkeys(p.attacker.kind.model for p in pairings if isinstance(p.attacker.kind, AsrKind))
    downloads = [
        f"{source}: {DOWNLOADS[source].gigabytes:g} GB from {DOWNLOADS[source].url}" for source in absent
    ]
    return Forecast(
        jobs, downloads + [f"the model {model}, unless it is already here" for model in models], notes
    )


def _expected(name: str) -> Facts:
    read_speech = DOWNLOADS[name].read_speech
    return Facts(name, read_speech, not read_speech, read_speech, DOWNLOADS[name].hours)


def _sampled(study: Study, source: str) -> Facts:
    corpus, vocabulary = select(study, source)
    sample = corpus.utterances[:: math.ceil(len(corpus.utterances) / _SAMPLED_FILES)]
    seconds = sum((utterance.end_s or seconds_of(utterance.path)) - utterance.start_s for utterance in sample)
    return replace(facts_of(corpus, vocabulary), hours=seconds / len(sample) * len(corpus.utterances) / 3600)

"""What attackers bring, and who must not be in it."""

from dataclasses import replace
from pathlib import Path

import pytest
from helpers import briefing, cli, figure, manifest_rows, verdict, write_csv

import speechleak
from speechleak import SpeechleakError, Study
from speechleak.attackers.effort import tuning_steps_with_more_speech
from speechleak.attackers.training_speech import synthetic_share
from speechleak.auditing.planning.plan import Plan
from speechleak.corpora.sources import BUILT_IN, NO_CORPUS, open_corpus, synthetic_corpus
from speechleak.corpora.synthetic import catalogue
from speechleak.metrics.vocabulary import Vocabulary

pytestmark = pytest.mark.usefixtures("small_samples")

CLEAN = {"attacker": "convnet", "obfuscation": "none", "modality": "recorded"}
GERMAN = {"zero": "null", "one": "eins", "five": "fünf", "six": "sechs"}


def test_no_voice_of_the_synthesiser_has_two_roles():
    roles = {}
    for source in (BUILT_IN, NO_CORPUS):
        corpus = synthetic_corpus(source, Vocabulary())
        assert corpus.synthetic
        for utterance in corpus.utterances:
            for voice in utterance.speaker.split("-")[:2]:
                roles.setdefault(voice, set()).add((source, utterance.split))
    assert len(roles) > 40
    assert max(map(len, roles.values())) == 1


def test_synthetic_voices_join_few_speakers_but_not_many_or_themselves(small_corpus, own_corpus):
    def brought(**settings):
        return {u.speaker for job in Plan(Study(**CLEAN | settings)).jobs for u in job.briefing.synthetic}

    assert len(brought(corpus=small_corpus)) > 300
    many = [row | {"speaker": Path(row["path"]).stem, "split": "train"} for row in manifest_rows(own_corpus)]
    many = [row | {"split": "test"} if row["speaker"] < "v04" else row for row in many]
    assert not brought(corpus=write_csv(own_corpus / "many.csv", many))
    shipped = catalogue.SHIPPED / "attackers"
    assert not brought(corpus=shipped)


def test_real_speech_that_lacks_a_word_gives_way_to_synthetic_voices(voices):
    real = tuple(replace(u, attributes={}) for u in voices[:200])
    shares = [
        synthetic_share(briefing(train=train, synthetic=voices))
        for train in (real, tuple(u for u in real if u.text != "six"))
    ]
    assert shares == pytest.approx([1 / 3, 0.9])


def test_without_a_training_corpus_everyone_is_tested_and_no_bound_is_given(small_corpus, standard_effort):
    standard_effort(2)
    audit = speechleak.audit(
        corpus=small_corpus, train_corpus="none", **CLEAN | {"obfuscation": "resample:320"}
    )
    found = verdict(audit, "resample:320")
    assert (len(found.strongest.guesses), found.strongest.cell.train_corpus) == (224, "none")
    assert figure(audit, "leak", obfuscation="none").value > 90
    assert found.leak_at_most is None
    assert "from 0 real speakers" in found.reason
    assert "--extra-speech" in found.reason


def test_no_bound_is_given_where_few_speakers_say_one_of_the_words(own_corpus, standard_effort):
    standard_effort(2)
    rows = [
        row | {"split": "test" if row["speaker"] > "v44" else "train"} for row in manifest_rows(own_corpus)
    ]
    rows = [row for row in rows if row["text"] != "six" or not "v06" < row["speaker"] <= "v44"]
    settings = CLEAN | {"obfuscation": "smooth:125", "attacker": "convnet"}
    audit = speechleak.audit(corpus=write_csv(own_corpus / "m.csv", rows), **settings)
    assert verdict(audit, "smooth:125").strongest.training_speakers <= 4
    assert verdict(audit, "smooth:125").leak_at_most is None


def test_extra_speech_adds_steps_to_tuning():
    steps = [tuning_steps_with_more_speech("standard", 400, whole, clean=False) for whole in (400, 600, 9000)]
    assert steps == [800, 1200, 1600]


def test_speakers_of_the_pretraining_are_not_tested(data):
    plan = Plan(Study(corpus=data / "speechocean", words="zero,one,two", train_corpus="none", **CLEAN))
    tested = {trial.speaker for job in plan.jobs for trial in job.tests[0].trials}
    unseen = {u.speaker for u in open_corpus(data / "speechocean").utterances if u.split != "train"}
    assert len(tested) > 20
    assert tested <= unseen
    assert any("was pretrained on speaker" in note for note in plan.notes)


def test_a_pretraining_speaker_is_known_by_a_sentence_and_not_by_a_name_alone(own_corpus):
    rows = [row | {"speaker": "19"} for row in manifest_rows(own_corpus)]
    settings = CLEAN | {"train_corpus": "none", "words": "zero,one"}
    assert Plan(Study(corpus=write_csv(own_corpus / "m.csv", rows), **settings)).jobs
    rows[0]["text"] = "Northanger Abbey."
    with pytest.raises(SpeechleakError, match=r"pretrained on speaker '19'.*without=pretraining"):
        Plan(Study(corpus=write_csv(own_corpus / "m.csv", rows), **settings))


def test_an_attacker_without_the_synthesiser_says_so(own_corpus):
    corpus = write_csv(
        own_corpus / "m.csv", [row | {"text": GERMAN[row["text"]]} for row in manifest_rows(own_corpus)]
    )
    audit = speechleak.audit(
        corpus=corpus, language="de", **CLEAN | {"attacker": "convnet,steps=1,without=conversion"}, out="out"
    )
    assert any("no synthetic voices to add: SPEECHLEAK_VOICES" in remark for remark in audit.remarks)
    assert speechleak.read_audit("out").runs == audit.runs
    assert "must say 'null'" in cli("audit", "--language", "de", status=2)
    assert "Kokoro" in cli("audit", "--language", "de", "--dry-run")


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"language": "German"}, "code such as"), ({"language": "xx"}, "--words"),
        ({"corpus": "none"}, "Only --train"),
        ({"extra_speech": "builtin", "attacker": "mfcc-dnn"}, "add convnet"),
        ({"words": "صفر,واحد"}, "--language"),
        ({"attacker": "convnet,without=pretrain"}, "'pretraining'"),
        ({"attacker": "unshred+fused"}, "restorer"),
    ],
)  # fmt: skip
def test_mistakes_are_named(settings, hint):
    with pytest.raises(SpeechleakError, match=hint):
        Plan(Study(**settings))


@pytest.mark.slow
def test_someone_without_recordings_can_start_in_another_language(synthesiser, monkeypatch):
    monkeypatch.setattr(catalogue, "_BUILT_IN_VOICES", {"train": 1, "validation": 1, "test": 2})
    monkeypatch.setattr(catalogue, "_VOICES", 8)
    audit = speechleak.audit(
        words="2,6,8", language="de", obfuscation="none", modality="single", jobs=1,
        attacker=["convnet,steps=40", "asr,model=openai/whisper-tiny"],
    )  # fmt: skip
    # The voices' accent costs a small recogniser that was not adapted to them much of its leak.
    for run, least in zip(audit.runs.values(), (70, 35), strict=True):
        assert (run.vocabulary.words, run.synthetic) == (("zwei", "sechs", "acht"), True)
        assert run["leak"].value > least

"""A string somewhere in other talk."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import CHAIN, ROOT, cli, figure, manifest_rows, read_csv, verdict, write, write_csv

import speechleak
from speechleak import SpeechleakError, Study
from speechleak.attackers.asr.pretrained import densest_string
from speechleak.auditing.export import export
from speechleak.auditing.planning.plan import Plan
from speechleak.auditing.planning.trial_sets import synthetic_talk
from speechleak.auditing.results.records import Run, TrialResult
from speechleak.metrics.vocabulary import Vocabulary

pytestmark = pytest.mark.usefixtures("small_samples")

PIN = "conversation,length=4"
CLEAN = {"attacker": "convnet,steps=20,without=conversion", "obfuscation": "none"}


def planned(**settings):
    plan = Plan(Study(**CLEAN | settings))
    (job,) = plan.jobs
    return plan, job, job.tests[0].trials


def test_a_string_lies_at_any_place_in_its_own_speakers_talk(data):
    plan, job, trials = planned(corpus=data / "speechocean", modality=PIN)
    targets = [trial for trial in trials if trial.words]
    assert (len(targets), len(trials)) == (63, 113)
    assert any("14 recorded strings are left out" in note for note in plan.notes)
    assert not any("talk by" in note for note in plan.notes)
    places = []
    for trial in trials:
        samples, string = trial.speech().samples, trial.parts[0].samples()
        assert 10 <= (len(samples) - len(string)) / 16000 <= 20
        assert {utterance.speaker for utterance in trial.talk} == {trial.speaker}
        assert not any(Vocabulary().sensitive(utterance.words) for utterance in trial.talk)
        place = samples.tobytes().find(string.tobytes()) / 4 / len(samples)
        assert place < 0 or trial.words
        places += [place] * (place >= 0)
    assert len(places) > 50
    assert min(places) < 0.1 < 0.7 < max(places)
    learnt = {utterance.speaker for utterance in job.briefing.talk if not utterance.synthetic}
    assert len(learnt) > 80
    assert learnt.isdisjoint(trial.speaker for trial in trials)


def test_a_corpus_without_talk_gets_voices_that_the_attacker_never_hears(small_corpus):
    plan, job, trials = planned(corpus=small_corpus, modality=PIN)
    assert any("talk by synthetic English voices" in note for note in plan.notes)
    tested, learnt = (
        {voice for utterance in talk for voice in utterance.speaker.split("-")[:2]}
        for talk in (trials[0].talk, job.briefing.talk)
    )
    assert tested
    assert learnt
    assert tested.isdisjoint(learnt)


def test_a_conversation_leaves_the_model_for_words_alone_as_it_is(small_corpus):
    _, alone, _ = planned(corpus=small_corpus, modality="single")
    both = Plan(Study(corpus=small_corpus, modality=["single", PIN], **CLEAN)).jobs
    assert [job.briefing.context for job in both] == ["none", "around"]
    assert both[0].keys == alone.keys


def test_the_attacker_cannot_tell_non_targets_by_what_it_is_told(small_corpus):
    audit = speechleak.audit(corpus=small_corpus, modality=PIN, attacker="probes:Told", obfuscation="none")
    (run,) = audit.runs.values()
    assert len({each.candidates for each in (*run.guesses, *run.non_targets)}) == 1
    assert run.non_target_seconds > 600
    assert run["strings_found"].value == 0


def test_strings_count_as_found_above_all_but_one_false_alarm_in_ten_minutes():
    def result(reference, guess, score):
        return TrialResult("", "ann", reference, (guess,), False, (score,), seconds=250)

    guesses = [("one two", -1), ("one two", -2.5), ("two two", -1), ("one two", -3.5)]
    targets = tuple(result("one two", *each) for each in guesses)

    def found(*scores):
        non_targets = tuple(result("", "one one", score) for score in scores)
        return Run(None, targets, Vocabulary(), "", non_targets=non_targets)["strings_found"].value

    assert [found(-2, -3), found(-2, -3, -4), found(-2, -3, -4, -5, -6)] == [25, 50, 75]


def test_a_recogniser_takes_the_digits_that_lie_closest_together():
    text = "One of them said the code is 2684, and left at nine."
    assert densest_string(text, 4, Vocabulary()) == "two six eight four"
    assert densest_string("No one came.", 4, Vocabulary()) == "one"


def test_convnet_finds_strings_in_talk_and_the_audit_is_stored_whole(small_corpus):
    audit = speechleak.audit(corpus=small_corpus, modality=PIN, **CLEAN, out="out")
    assert figure(audit, "leak").value > 85
    assert figure(audit, "strings_found").value > 70
    assert "one false alarm in ten minutes" in verdict(audit, "none", PIN).reason
    assert "strings_found" in {row["metric"] for row in read_csv("out/results.csv")}
    assert speechleak.read_audit("out").runs == audit.runs


@pytest.fixture
def long_recordings(voices, tmp_path):
    """Three speakers' recordings, in which each word of three strings is timed and the talk is not."""
    rng, talk, rows = np.random.default_rng(0), synthetic_talk("built_in", Vocabulary()), []
    for speaker in ("v50", "v52", "v54"):
        words, pieces = [u for u in voices if u.speaker == speaker], []
        for _ in range(3):
            pieces += [utterance.samples() for utterance in rng.choice(talk, 7)]
            for word in rng.choice(words, 4):
                start = sum(map(len, pieces)) / 16000
                pieces.append(word.samples())
                end = start + len(pieces[-1]) / 16000
                rows.append(
                    {
                        "path": f"{speaker}.flac",
                        "speaker": speaker,
                        "text": word.text,
                        "start": start,
                        "end": end,
                    }
                )
        write(tmp_path / f"{speaker}.flac", np.concatenate(pieces))
    return write_csv(tmp_path / "spans.csv", rows)


def test_a_long_recording_is_attacked_whole(long_recordings):
    audit = speechleak.audit(corpus=long_recordings, train_corpus="none", modality="continuous", **CLEAN)
    (run,) = audit.runs.values()
    assert [len(each.reference.split()) for each in run.guesses] == [4] * 9
    whole_s = sum(speechleak.read_release(path).seconds for path in long_recordings.parent.glob("*.flac"))
    assert sum(each.seconds for each in (*run.guesses, *run.non_targets)) == pytest.approx(whole_s, abs=0.5)
    assert run["strings_found"].value > 70


def test_sensitive_words_are_found_in_a_recordings_own_sentences(voices, tmp_path):
    rng, talk, rows = np.random.default_rng(0), synthetic_talk("built_in", Vocabulary()), []
    for number in range(20):
        said = [rng.choice(source) for source in (talk, voices, talk, voices, talk)]
        write(tmp_path / f"{number}.wav", np.concatenate([each.samples() for each in said]))
        rows.append(
            {"path": f"{number}.wav", "speaker": number % 4, "text": " ".join(each.text for each in said)}
        )
    corpus, words = (
        write_csv(tmp_path / "m.csv", rows),
        sorted({u.text for u in voices} & {w for row in rows for w in row["text"].split()}),
    )
    audit = speechleak.audit(corpus=corpus, words=words, train_corpus="none", modality="recorded", **CLEAN)
    assert figure(audit, "leak").value > 80


@pytest.mark.slow
def test_a_sensors_tables_of_exported_conversations_are_audited_as_they_were_made(own_corpus, monkeypatch):
    monkeypatch.setattr("speechleak.corpora.trials.TALK_S", (2, 3))
    for path in own_corpus.glob("*/v[2-5]*.wav"):
        path.unlink()
    rows = [
        row | {"split": "test" if row["speaker"] < "v06" else "train"} for row in manifest_rows(own_corpus)
    ]
    study = Study(corpus=write_csv(own_corpus / "m.csv", rows), modality=PIN, distance=1, ambient=35)
    export(study, Path("trials"))
    subprocess.run([sys.executable, ROOT / "examples/sensor.py", "trials", "levels"], check=True)
    audit = speechleak.audit(
        corpus="trials", obfuscation="folder:levels", attacker="convnet,steps=12", out="out"
    )
    found = verdict(audit, "folder:levels", PIN)
    assert (found.verdict, found.condition) == ("leaks", "1 m, street, 35 dB(A) of traffic noise")
    assert all(len(run.non_targets) == 50 for run in speechleak.read_audit("out").runs.values())


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"modality": "conversation,length=1"}, "2 to 40"),
        ({"modality": PIN, "attacker": "mfcc-dnn"}, "no word boundaries"),
        ({"modality": "conversation,length=30"}, "too few clips"),
    ],
)
def test_mistakes_are_named(settings, hint):
    with pytest.raises(SpeechleakError, match=hint):
        planned(**settings)


def test_an_export_keeps_its_name_unless_that_is_taken_or_it_is_mixed(small_corpus):
    cli("corpus", "export", small_corpus, "words", "--modality", "single", "--room", 0.3)
    cli("corpus", "export", small_corpus, "chains", "--modality", CHAIN)

    def named(corpus, modality, **settings):
        return {
            (cell.modality, cell.condition)
            for cell in Plan(Study(corpus=corpus, modality=modality, **CLEAN | settings)).runs
        }

    assert named("words", "recorded") == {("single", "room 0.3 s")}
    assert named("words", ["recorded", "single"]) == {("recorded", "room 0.3 s"), ("single", "room 0.3 s")}
    assert named("chains", "recorded") == {(CHAIN, "")}
    assert named("chains", "recorded", train_corpus="none") == {("recorded", "")}

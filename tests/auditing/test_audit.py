import tomllib
from pathlib import Path

import numpy as np
import probes
import pytest
import soundfile
from helpers import (
    CHAIN,
    cli,
    read_csv,
    verdict,
    write,
)

import speechleak
from speechleak import SpeechleakError, Study
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits


@pytest.mark.slow
def test_command_file_and_api_give_identical_results_whatever_the_workers(
    study, small_corpus, tmp_path, monkeypatch
):
    flags = [
        "--attacker",
        "convnet,steps=4",
        "--attacker",
        "mfcc-dnn",
        "--modality",
        CHAIN,
        "--obfuscation",
        "shred:100",
    ]
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "cache1"))
    cli("audit", "--corpus", small_corpus, *flags, "--seed", 7, "--jobs", 2, "--out", "flags")
    assert "mfcc-dnn (oracle): invalid" in Path("flags/tables/results.md").read_text(encoding="utf-8")
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "cache2"))
    speechleak.audit("flags/study.toml", jobs=1, out="api")
    for name in ("results.csv", "guesses.csv", "verdicts.csv", "study.toml"):
        assert Path("flags", name).read_bytes() == Path("api", name).read_bytes()
    rows = read_csv("api/results.csv")
    assert ",".join(rows[0]).startswith(
        "corpus,train_corpus,modality,obfuscation,attacker,knowledge,metric,value,ci_low,ci_high,chance,trials,speakers"
    )
    assert {row["metric"] for row in rows} == {
        "wer",
        "drer",
        "drer_fuzzy",
        "leak",
        "bag_leak",
        "string_top1",
        "string_top3",
        "string_top10",
        "bits",
    }
    assert {(row["obfuscation"], row["attacker"]) for row in rows if row["status"] == "invalid"} == {
        ("shred:100", "mfcc-dnn")
    }
    assert ",".join(read_csv("api/verdicts.csv")[0]).startswith(
        "corpus,modality,obfuscation,verdict,leak_at_least,attacker,reason"
    )
    resolved = tomllib.loads(Path("api/study.toml").read_text(encoding="utf-8"))
    assert (resolved["obfuscation"], "torch" in resolved["versions"]) == (["shred:100,scope=recording"], True)


@pytest.mark.parametrize(
    "attacker", ["probes:Deaf", "probes:Deaf,times=9", "probes:Counting", "probes:shuffled_labels"]
)
def test_an_attacker_that_learns_nothing_from_the_audio_has_no_leak(study, attacker):
    audit = speechleak.audit(
        study,
        attacker=attacker,
        obfuscation="none",
        modality="recorded" if "labels" in attacker else study.modality,
    )
    for run in audit.runs.values():
        for metric in ("leak", "bag_leak"):
            assert run[metric].ci_low <= 0 <= run[metric].ci_high
    assert {found.verdict for found in audit.verdicts} == {"inconclusive"}


def test_an_attacker_cannot_reach_test_speech_or_labels(study, small_corpus, empty_cache):
    speechleak.audit(study, attacker="probes:Snoop", obfuscation="shred:100", jobs=1)
    tested = {u.speaker for u in splits(open_corpus(small_corpus), 0)[0].test}
    assert {type(thing) for thing in probes.Snoop.found} == {Utterance, np.ndarray}
    assert not any(thing.speaker in tested for thing in probes.Snoop.found if isinstance(thing, Utterance))
    assert all(thing.base is None for thing in probes.Snoop.found if isinstance(thing, np.ndarray))


def test_a_missing_guess_is_an_error(study):
    with pytest.raises(SpeechleakError, match="39 guesses for 40 trials"):
        speechleak.audit(study, attacker="probes:Forgetful", modality="recorded")


def test_trials_that_a_shuffle_cannot_change_are_kept_and_counted(study):
    audit = speechleak.audit(study, attacker="probes:Deaf", modality="recorded", obfuscation="shred:2000")
    assert "100.0 % of trials came through unchanged" in verdict(audit, "shred:2000").reason


def test_speech_30_db_quieter_gives_the_same_verdicts(study, own_corpus):
    for path in own_corpus.glob("*/*.wav"):
        write(path, soundfile.read(path)[0] / 10**1.5)
    loud, quiet = (speechleak.audit(study, corpus=corpus) for corpus in (study.corpus, own_corpus))
    assert [found.verdict for found in loud.verdicts] == [found.verdict for found in quiet.verdicts]
    assert verdict(quiet, "smooth:250").verdict == "leaks"


def test_noise_rooms_and_known_speakers_are_labelled_axes(study):
    write(Path("hum/a.wav"), np.random.default_rng(0).normal(0, 0.1, 20_000))
    audit = speechleak.audit(
        study,
        modality="recorded",
        obfuscation="none",
        noise="hum",
        snr=[30, -25],
        room=0.3,
        known_speakers=True,
    )
    leaks = {cell.condition: run["leak"].value for cell, run in audit.runs.items()}
    assert (
        leaks["room 0.3 s, noise hum at 30 dB, known speakers"]
        > leaks["room 0.3 s, noise hum at -25 dB, known speakers"] + 25
    )


@pytest.mark.slow
def test_exported_trials_come_back_from_a_recorder_as_a_folder(small_corpus, small_samples):
    cli("corpus", "export", small_corpus, "trials", "--modality", CHAIN)
    exported = {row["text"] for row in read_csv("trials/manifest.csv") if row["split"] == "test"}
    direct = speechleak.audit(corpus=small_corpus, attacker="mfcc-dnn", modality=CHAIN, obfuscation="none")
    assert exported == {guessed.reference for run in direct.runs.values() for guessed in run.guesses}
    cli("obfuscate", "smooth:125", "trials", "processed")
    study = Study(corpus="trials", obfuscation="folder:processed", attacker="convnet,steps=12")
    assert verdict(speechleak.audit(study), "folder:processed", CHAIN).verdict == "leaks"
    Path("processed/trials/000003.npz").unlink()
    with pytest.raises(SpeechleakError, match=r"000003\.wav does not exist"):
        speechleak.audit(study)

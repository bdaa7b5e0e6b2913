import tomllib
from pathlib import Path

import numpy as np
import probes
import pytest
import soundfile
from conftest import ROOT, TINY_WHISPER, WORDS, cli, read_csv, verdict, write

import speechleak
from speechleak import SpeechleakError, Study
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits

CHAIN = "chain:200,length=4"


@pytest.fixture
def study(small_corpus):
    return Study(
        corpus=small_corpus,
        attacker="mfcc-dnn",
        modality=["recorded", CHAIN],
        obfuscation=["smooth:250", "shred:100"],
    )


def test_command_file_and_api_give_identical_results_whatever_the_workers(
    study, small_corpus, tmp_path, monkeypatch
):
    flags = [
        "--attacker",
        "convnet,steps=12",
        "--attacker",
        "mfcc-dnn",
        "--modality",
        CHAIN,
        "--obfuscation",
        "shred:100",
    ]
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "cache1"))
    printed = cli("audit", "--corpus", small_corpus, *flags, "--seed", 7, "--jobs", 2, "--out", "flags")
    assert "mfcc-dnn (oracle): invalid" in printed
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
        "string_top10",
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


def test_exported_trials_come_back_from_a_device_as_a_folder(small_corpus):
    cli("corpus", "export", small_corpus, "trials", "--modality", CHAIN)
    exported = {row["text"] for row in read_csv("trials/manifest.csv") if row["split"] == "test"}
    direct = speechleak.audit(corpus=small_corpus, attacker="mfcc-dnn", modality=CHAIN, obfuscation="none")
    assert exported == {guessed.reference for run in direct.runs.values() for guessed in run.guesses}
    cli("obfuscate", "smooth:125", "trials", "processed")
    study = Study(corpus="trials", obfuscation="folder:processed", attacker="convnet,steps=80")
    assert verdict(speechleak.audit(study), "folder:processed").verdict == "leaks"
    Path("processed/trials/000003.npz").unlink()
    with pytest.raises(SpeechleakError, match=r"000003\.wav does not exist"):
        speechleak.audit(study)


def test_an_audit_folder_may_grow_but_is_never_overwritten_by_another_study(study):
    speechleak.audit(study, out="out", obfuscation="smooth:250")
    speechleak.audit(study, out="out")
    before = Path("out/results.csv").read_bytes()
    for change in ({"seed": 1}, {"obfuscation": "smooth:250"}, {"words": "one,five"}):
        with pytest.raises(SpeechleakError, match="different study"):
            speechleak.audit(study, out="out", **change)
    assert Path("out/results.csv").read_bytes() == before


def test_format_1_still_opens_and_gives_its_figures():
    stored = ROOT / "tests" / "format_1"
    audit = speechleak.read_audit(stored)
    assert [row["value"] for row in audit.results] == pytest.approx(
        [float(row["value"]) for row in read_csv(stored / "results.csv")], abs=1e-3
    )
    assert Study.read(stored / "study.toml").obfuscation == ("shred:100",)
    assert speechleak.read_release(stored / "release.npz").power.shape == (3, 257)


def test_a_truncated_record_is_refused(study):
    speechleak.audit(study, out="out")
    lines = Path("out/guesses.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("out/guesses.csv").write_text("".join(lines[:-1]), encoding="utf-8")
    assert "never counted as a miss" in cli("report", "out", status=2)


def test_the_paper_preset_runs_on_the_original_layouts(voices, tmp_path):
    speakers = sorted({u.speaker for u in voices})
    for number, utterance in enumerate(voices):
        who, digit, take = speakers.index(utterance.speaker), number % 30 // 3, number % 3
        if who < 3 and utterance.text in WORDS:
            write(tmp_path / f"mnist/data/0{who}/{digit}_0{who}_{take}.wav", utterance.samples())
        elif 20 <= who < 24 and utterance.text in WORDS:
            write(tmp_path / f"commands/{utterance.text}/{who:08x}_nohash_{take}.wav", utterance.samples())
    tested = [f"{path.parent.name}/{path.name}" for path in tmp_path.glob("commands/*/00000017_*")]
    (tmp_path / "commands/testing_list.txt").write_text("\n".join(tested))
    for subset, who in (("test-clean", 40), ("train-clean", 45), ("train-clean", 50)):
        said = voices[30 * who : 30 * who + 12 : 3]
        chapter = write(
            tmp_path / f"{subset}/{who}/1/{who}-1-0000.flac", np.concatenate([u.samples() for u in said])
        ).parent
        (chapter / f"{who}-1.trans.txt").write_text(
            f"{who}-1-0000 {' '.join(u.text.upper() for u in said)}\n"
        )
    corpora = [
        "--corpus",
        "mnist",
        "--corpus",
        "commands",
        "--corpus",
        "test-clean",
        "--train-corpus",
        "train-clean",
    ]
    assert "resample:320,filter=hann" in cli("audit", "--preset", "paper", *corpora, "--dry-run")

    # The printed preset, edited as a user would to make it small.
    text = (
        cli("preset", "paper")
        .replace("decode=open", f"model={TINY_WHISPER}")
        .replace('"asr-tuned,', '"asr-tuned,steps=1,')
    )
    Path("study.toml").write_text(
        text.replace('"chain:100", "chain:200", "chain:500"', '"chain:100"'), encoding="utf-8"
    )
    settings = ["smooth:125", "resample:800,filter=hann", "shred:100"]
    cli("audit", "study.toml", *corpora, *(f"--obfuscation={spec}" for spec in settings), "--out", "out")
    cells = {
        (r["corpus"], r["train_corpus"], r["attacker"].partition(",")[0], r["obfuscation"])
        for r in read_csv("out/results.csv")
    }
    assert {cell[:3] for cell in cells} == {
        *((corpus, train, "mfcc-dnn") for corpus in ("mnist", "commands") for train in ("mnist", "commands")),
        *(
            (corpus, *side)
            for corpus in ("mnist", "commands", "test-clean")
            for side in (("", "asr"), ("train-clean", "asr-tuned"))
        ),
    }
    assert {cell[3] for cell in cells if cell[2] == "asr-tuned"} == {"none", *settings[:2]}
    assert "WER: test-clean" in Path("out/tables/overview.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("preset", ["paper", "thorough"])
def test_a_dry_run_lists_jobs_downloads_and_time_and_fetches_nothing(empty_cache, preset):
    printed = cli("audit", "--preset", preset, "--dry-run")
    assert "librispeech/train-clean-360: 23 GB" in printed
    assert "Estimated time" in printed
    assert ("unshred+asr-tuned" in printed) == (preset == "thorough")
    assert "train-clean-360" not in cli(
        "audit", "--preset", preset, "--attacker", "mfcc-dnn", "--corpus", "fsdd", "--dry-run"
    )
    assert not empty_cache.exists()

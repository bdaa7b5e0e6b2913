from pathlib import Path

import numpy as np
import pytest
from helpers import (
    TINY_WHISPER,
    WORDS,
    cli,
    read_csv,
    write,
)

from speechleak import SpeechleakError, Study
from speechleak.auditing.planning import dry_run
from speechleak.auditing.planning.dry_run import estimate
from speechleak.auditing.planning.plan import Plan


@pytest.mark.slow
def test_the_paper_preset_runs_on_the_original_layouts(voices, tmp_path):
    speakers = sorted({u.speaker for u in voices})
    for number, utterance in enumerate(voices):
        who, digit, take = speakers.index(utterance.speaker), number % 20 // 2, number % 2
        if who < 3 and utterance.text in WORDS[:2]:
            write(tmp_path / f"mnist/data/0{who}/{digit}_0{who}_{take}.wav", utterance.samples())
        elif 20 <= who < 24 and utterance.text in WORDS[:2]:
            write(tmp_path / f"commands/{utterance.text}/{who:08x}_nohash_{take}.wav", utterance.samples())
    tested = [f"{path.parent.name}/{path.name}" for path in tmp_path.glob("commands/*/00000017_*")]
    (tmp_path / "commands/testing_list.txt").write_text("\n".join(tested))
    for subset, who in (("test-clean", 40), ("train-clean", 45), ("train-clean", 50)):
        said = voices[20 * who : 20 * who + 8 : 2]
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
        text.replace('"chain:100", "chain:200", "chain:500"', '"chain:100,length=4"'), encoding="utf-8"
    )
    settings = ["smooth:125", "shred:100"]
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
    assert {cell[3] for cell in cells if cell[2] == "asr-tuned"} == {"none", "smooth:125"}
    assert "| test-clean, recorded |" in Path("out/tables/overview.md").read_text(encoding="utf-8")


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


def test_pairings_that_make_no_sense_are_left_out_and_named():
    printed = cli("audit", "--dry-run")
    assert "Left out: unshred+convnet where no shredded audio is released" in printed
    assert printed.startswith("10 jobs")


def test_the_limit_on_jobs_counts_folds_and_controls(small_corpus):
    study = Study(corpus=small_corpus, attacker="mfcc-dnn", folds=28, room=[n / 100 for n in range(120)])
    for plan in (Plan, estimate):
        with pytest.raises(SpeechleakError, match="13440 jobs"):
            plan(study)


def test_a_dry_run_allows_for_the_number_of_jobs(monkeypatch):
    monkeypatch.setattr(dry_run, "cores", lambda: 8)
    assert estimate(Study(jobs=1)).seconds == pytest.approx(4 * estimate(Study(jobs=4)).seconds)


def test_the_deployed_methods_are_all_attacked_and_splicing_is_reassembled(small_corpus):
    study = Study.preset("deployed").replace(corpus=small_corpus, distance=3, ambient=60)
    met = {(cell.obfuscation, cell.attacker) for cell in Plan(study).runs}
    assert met >= {("splice", "unshred+convnet"), *((spec, "convnet") for spec in study.obfuscation)}
    assert len(study.obfuscation) == 9

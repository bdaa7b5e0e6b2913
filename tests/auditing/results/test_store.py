import json
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    ROOT,
    cli,
    read_csv,
)

import speechleak
from speechleak import SpeechleakError, Study
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.splits import splits


def test_an_audit_folder_may_grow_but_is_never_overwritten_by_another_study(study):
    speechleak.audit(study, out="out", obfuscation="smooth:250")
    speechleak.audit(study, out="out")
    before = Path("out/results.csv").read_bytes()
    for change in ({"seed": 1}, {"obfuscation": "smooth:250"}, {"words": "one,five"}):
        with pytest.raises(SpeechleakError, match="different study"):
            speechleak.audit(study, out="out", **change)
    assert Path("out/results.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_an_earlier_format_still_opens_and_gives_its_figures(name):
    def by_row(rows):
        return {(row["modality"], row["obfuscation"], row["metric"]): float(row["value"]) for row in rows}

    stored, found = (
        by_row(rows)
        for rows in (
            read_csv(ROOT / "tests" / name / "results.csv"),
            speechleak.read_audit(ROOT / "tests" / name).results,
        )
    )
    assert {row: found[row] for row in stored} == pytest.approx(stored, abs=1e-3)


def test_study_files_and_releases_of_format_1_still_open():
    stored = ROOT / "tests" / "format_1"
    assert Study.read(stored / "study.toml").obfuscation == ("shred:100",)
    assert speechleak.read_release(stored / "release.npz").power.shape == (3, 257)


def test_a_truncated_record_is_refused(study):
    speechleak.audit(study, out="out")
    lines = Path("out/guesses.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("out/guesses.csv").write_text("".join(lines[:-1]), encoding="utf-8")
    assert "never counted as a miss" in cli("report", "out", status=2)


def test_scores_and_guesses_on_validation_speakers_are_stored_apart_from_the_results(study, small_corpus):
    attackers = ["mfcc-dnn", "probes:Scored", "probes:Deaf"]
    audit = speechleak.audit(study, attacker=attackers, obfuscation="none", modality="recorded", out="out")
    assert speechleak.read_audit("out").runs == audit.runs
    dnn, scored, plain = audit.runs.values()
    (split,) = splits(open_corpus(small_corpus), 0)
    assert {result.trial for result in dnn.validation} == {u.id for u in split.validation}
    assert np.mean([result.candidates[0] == result.reference for result in dnn.validation]) > 0.5
    assert {row["speaker"] for row in read_csv("out/guesses.csv")} == {u.speaker for u in split.test}
    assert {result.log_probabilities for result in scored.guesses + scored.validation} == {
        (-0.123457, -np.inf)
    }
    assert (plain.validation, plain.guesses[0].log_probabilities) == ((), ())


@pytest.mark.parametrize(
    "attacker", ["not_a_number", "Scored,first=0.7", "Scored,first='high'", "Scored,first=None"]
)
def test_a_score_that_is_no_log_probability_is_an_error(study, attacker):
    with pytest.raises(SpeechleakError, match="log-probability"):
        speechleak.audit(study, attacker=f"probes:{attacker}")


@pytest.mark.parametrize(
    ("name", "stages"), [("format_1", []), ("format_2", [["said", "released", "restored"]])]
)
def test_an_earlier_format_is_written_again_as_the_current_one_without_loss(name, stages):
    old = speechleak.read_audit(ROOT / "tests" / name)
    speechleak.merge_audits([ROOT / "tests" / name], "new")
    assert json.loads(Path("new/audit.json").read_text(encoding="utf-8"))["format"] == 3
    new = speechleak.read_audit("new")
    assert new.runs == old.runs
    assert [list(example.files) for example in new.examples] == stages
    assert "Date not recorded" in Path("new/report.html").read_text(encoding="utf-8")

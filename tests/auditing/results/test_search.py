import json
import os
from dataclasses import replace

import numpy as np
import pytest
from helpers import cli, simulated_run

import speechleak
from speechleak.auditing.results.audit import Audit
from speechleak.auditing.results.search import searched
from speechleak.base.sweeps import settings_of

RANGE = "resample:200..2000"


def run(spec, heard, validated=200, heard_in_validation=None):
    rng = np.random.default_rng(0)
    spoken = rng.integers(10, size=(800, 4))
    shares = np.where(
        np.arange(800) < validated, heard if heard_in_validation is None else heard_in_validation, heard
    )
    guessed = np.where(
        rng.random(spoken.shape) < shares[:, None], spoken, rng.integers(10, size=spoken.shape)
    )
    found = simulated_run(
        spoken,
        [[(digits, -1)] for digits in guessed],
        validated,
        obfuscation=spec,
        visibility="read",
        training_speakers=50,
    )
    return replace(found, training=found.validation or found.guesses)


def search(run_at, limit=25):
    """As an audit does it."""
    runs, waiting = [run("none", 1, len(run_at(2000).validation))], settings_of(RANGE)
    while waiting:
        runs += [run_at(int(spec.partition(":")[2])) for spec in waiting]
        found, setting = searched(RANGE, limit, by_cell := {each.cell: each for each in runs})
        waiting = [setting] if setting else []
    return Audit(by_cell, [{"max_leak": limit, "obfuscation": [RANGE]}], searches=[found])


@pytest.mark.parametrize("validated", [0, 200])
@pytest.mark.parametrize(("leaks_at", "mildest"), [(lambda hz: hz > 480, 470), (lambda hz: hz < 900, 1000)])
def test_a_search_finds_the_edge_from_either_side_in_two_more_settings(leaks_at, mildest, validated):
    audit = search(lambda hz: run(f"resample:{hz}", 0.6 if leaks_at(hz) else 0.05, validated))
    assert audit.confirmed[RANGE][0] == f"resample:{mildest}"
    assert (
        f"the mildest setting under 25 % is resample:{mildest}. Speakers who did not choose"
        in audit.recommendation
    )
    assert len(audit.searches[0].settings) == 7
    assert "resample:630" in audit.over_limit


def test_a_choice_that_other_speakers_do_not_confirm_is_never_recommended():
    audit = search(lambda hz: run(f"resample:{hz}", 0.6 * (hz > 300), heard_in_validation=0.6 * (hz > 650)))
    assert audit.confirmed[RANGE][0] == "resample:200"
    assert "resample:630 seemed to hold too, but was not confirmed" in audit.recommendation


def test_test_speakers_never_choose():
    audit = search(lambda hz: run(f"resample:{hz}", 0, heard_in_validation=0.6))
    assert audit.recommendation == f"No setting in {RANGE} is shown to leak under 25 %."


@pytest.mark.parametrize(
    ("asked", "heard", "changes", "over"),
    [
        (["smooth:500"], 0.05, {}, []),
        (["smooth:500"], 0.4, {}, ["smooth:500"]),
        (["smooth:500"], 0, {"effort": "quick"}, ["smooth:500"]),
        (["smooth:500", "cepstrum:5"], 0, {}, ["cepstrum:5"]),
    ],
)
def test_the_gate_takes_a_bound_under_the_limit_for_all_that_was_asked(asked, heard, changes, over):
    runs = (run("none", 1), replace(run("smooth:500", heard), **changes))
    assert (
        Audit({each.cell: each for each in runs}, [{"max_leak": 20, "obfuscation": asked}]).over_limit == over
    )


def test_the_command_searches_prints_only_json_and_fails_the_gate(wide_corpus, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "from speechleak.auditing import run\nrun.utility_jobs = lambda _: []"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    flags = [
        "audit",
        "--corpus",
        wide_corpus,
        "--attacker",
        "mfcc-dnn",
        "--modality",
        "recorded",
        "--jobs",
        1,
        "--out",
        "out",
    ]
    flags += ["--obfuscation", "methods:switch,level=0..16", "--gate"]
    assert "--max-leak" in cli(*flags, status=2)
    printed = json.loads(cli(*flags, "--max-leak", 50, "--json", status=1))
    assert (printed["passed"], printed["mildest"]) == (False, {"methods:switch,level=0..16": None})
    (found,) = speechleak.read_audit("out").searches
    assert found.settings[found.holding - 1] == "methods:switch,level=6"
    assert "level=6 seemed to leak under 50 %" in printed["recommendation"]
    assert len(printed["verdicts"]) == len(printed["over_limit"]) == 7
    assert list((tmp_path / "out/figures").glob("curve-level*.pdf"))

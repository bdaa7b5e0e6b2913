import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from helpers import cli, write

import speechleak
from speechleak import Features, SpeechleakError
from speechleak.auditing.attack import run
from speechleak.auditing.attack.release import conformed
from speechleak.corpora.trials import string_together
from speechleak.obfuscations.pipeline import Obfuscation

SAID = "seven four nine two five"


@pytest.fixture
def recording(voices):
    takes = {u.text: u.trimmed() for u in voices if u.speaker == "v04"}
    return string_together(
        [takes[word] for word in SAID.split()], [0.15] * 6, "room", np.random.default_rng(0)
    ).samples


def test_the_command_guesses_a_string_of_unknown_length_even_without_a_recogniser(
    recording, standard_effort, monkeypatch
):
    standard_effort(10)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", "no models")
    write(Path("my.flac"), np.tile(soxr.resample(recording, 16000, 44100)[:, None], 2), 44100)
    found = json.loads(cli("attack", "smooth:125", "my.flac", "--out", "out", "--json"))
    probabilities = [guess["probability"] for guess in found["guesses"]]
    assert (found["guesses"][0]["text"], found["transcript"]) == (SAID, None)
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0.5 < sum(probabilities) <= 1 + 1e-6
    assert soundfile.info("out/restored.wav").duration == pytest.approx(len(recording) / 16000, abs=0.2)
    monkeypatch.setattr(run, "_transcript", lambda *_: "")
    again = speechleak.attack("smooth:125", "out/release.npz", released=True)
    assert [guess._asdict() for guess in again.guesses] == [
        {**each, "probability": pytest.approx(each["probability"], rel=1e-3)} for each in found["guesses"]
    ]
    assert {
        len(guess.text.split()) for guess in speechleak.attack("smooth:125", "my.flac", length=3).guesses
    } == {3}


@pytest.mark.slow
def test_a_sensors_table_gives_the_string_and_a_transcript(recording, standard_effort):
    standard_effort(10)
    levels = speechleak.obfuscate("thirdoctave:125", recording, 16000).frames + 110
    rows = np.column_stack([np.arange(len(levels)) / 8, levels, np.zeros((len(levels), 2))])
    np.savetxt("sensor.csv", rows, "%.3f", ";")
    printed = cli("attack", "thirdoctave:125", "sensor.csv", "--released")
    assert SAID in printed.splitlines()[3]
    assert speechleak.score(SAID, re.search("Free transcript: (.*)", printed)[1]).drer.value <= 20
    assert [path.name for path in Path("attacks").glob("*/*")] == ["restored.wav"]


def test_a_sensors_calibration_does_not_matter(recording):
    method, release = (
        Obfuscation.parse("thirdoctave:125"),
        speechleak.obfuscate("thirdoctave:125", recording, 16000),
    )
    louder = Features(release.frames + 94, release.rate_hz)
    assert conformed(louder, release, method).frames == pytest.approx(
        conformed(release, release, method).frames, abs=1e-3
    )


@pytest.mark.parametrize(
    ("spec", "file", "options", "cause"),
    [
        ("smooth:125", "my.wav", {"released": True}, "16000 Hz, but smooth:125 releases 8 frames"),
        ("resample:800", "my.wav", {"released": True}, "releases audio at 800 Hz"),
        ("smooth:250", "my.npz", {"released": True}, "8 frames a second"),
        ("smooth:125", "my.npz", {}, "add --released"),
        ("smooth:125", "silent.wav", {}, "silent"),
        ("smooth:125", "long.wav", {}, "limit of 120 s"),
        ("smooth:125", "missing.wav", {}, "no file"),
        ("smooth:125", "my.wav", {"length": 0}, "from 1 to 40"),
        ("smooth:125", "my.wav", {"words": "all"}, "sensitive words"),
        ("folder:x", "my.wav", {}, "Name the method"),
        ("smooth:125", "restored.wav", {"out": "."}, "never overwritten"),
    ],
)  # fmt: skip
def test_what_would_give_wrong_guesses_is_refused_before_any_training(
    spec, file, options, cause, recording, monkeypatch
):
    monkeypatch.delattr(run, "_guesses")
    for name, samples in {
        "my": recording,
        "restored": recording,
        "silent": 0 * recording,
        "long": np.resize(recording, 121 * 16000),
    }.items():
        write(Path(f"{name}.wav"), samples)
    release = speechleak.obfuscate("smooth:125", recording, 16000)
    np.savez("my.npz", power=release.power, rate_hz=release.rate_hz)
    with pytest.raises(SpeechleakError, match=cause):
        speechleak.attack(spec, file, **options)


@pytest.mark.parametrize("arguments", [["my.wav"], ["--corpus", "my.wav"]])
def test_an_audit_of_one_recording_points_to_attack(arguments, recording):
    write(Path("my.wav"), recording)
    assert "speechleak attack SPEC" in cli("audit", *arguments, status=2)

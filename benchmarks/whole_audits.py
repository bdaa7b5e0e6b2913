"""Whole commands, each in a new process with an empty cache."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from commands import drers, speechleak
from plain_script import SETTINGS
from timing import race

from speechleak.corpora.sources import open_corpus


def dnn_flags(data):
    return ["--preset=paper", "--attacker=mfcc-dnn", f"--corpus={data}/gsc4", f"--train-corpus={data}/gsc4"]


def dnn_arm(data):
    def ours():
        with tempfile.TemporaryDirectory() as folder:
            speechleak(folder, "audit", *dnn_flags(data), "--out=out")
            return [drers(f"{folder}/out")[spec, "recorded", "mfcc-dnn"] for spec in SETTINGS]

    def theirs():
        printed = subprocess.check_output(
            [sys.executable, Path(__file__).with_name("plain_script.py"), data / "gsc4"], text=True
        )
        return [float(line.split()[2]) for line in printed.splitlines() if "recorded" in line]

    def check(ours, theirs):
        assert abs(np.mean(ours) - np.mean(theirs)) < 2
        return f"mean DRER {np.mean(ours):.1f} against {np.mean(theirs):.1f}"

    yield race(
        "the paper preset's `mfcc-dnn` on gsc4, whole process",
        "a plain librosa and PyTorch script",
        3,
        ours,
        theirs,
        check,
        1,
    )


def start_up(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.txt").write_text("u1 one two\nu2 three four\n")
        for arguments in (["--help"], ["score", "a.txt", "a.txt"]):
            yield "| `{}` | {:.1f} s | {:.0f} MB |".format(arguments[0], *speechleak(folder, *arguments))


def repeating(data):
    one = [f"--corpus={data}/gsc4", "--attacker=mfcc-dnn", "--modality=recorded", "--obfuscation=smooth:250"]
    for name, flags in (
        ("a bare `speechleak audit`", []),
        ("the paper preset's `mfcc-dnn` on gsc4", dnn_flags(data)),
        ("`mfcc-dnn` on gsc4, one setting and modality", one),
    ):
        with tempfile.TemporaryDirectory() as folder:
            (first_s, memory), (again_s, _) = (speechleak(folder, "audit", *flags) for _ in range(2))
        yield f"| {name} | {first_s:.1f} s | {memory:.0f} MB | {again_s:.2f} s | {first_s / again_s:.1f} × |"


def tuning(data):
    corpora = [f"--corpus={data}/an4", f"--train-corpus={data}/librispeech/train-clean-5"]
    flags = [*corpora, "--attacker=asr-tuned", "--effort=quick", "--device=cpu"]
    with tempfile.TemporaryDirectory() as folder:
        speechleak(folder, "audit", *flags, "--obfuscation=none")
        yield "| one more setting for `asr-tuned` at quick effort | {:.0f} s | {:.0f} MB |".format(
            *speechleak(folder, "audit", *flags, "--obfuscation=smooth:125")
        )


def scale(data):
    clips = [
        (int(utterance.text), utterance.samples()) for utterance in open_corpus(data / "fsdd").utterances
    ]
    rng = np.random.default_rng(0)
    for takes, flags in ((5, []), (50, []), (50, ["--jobs=6"])):
        with tempfile.TemporaryDirectory() as folder:
            for speaker in range(1, 61):
                Path(folder, f"data/{speaker:02}").mkdir(parents=True)
                for number, index in enumerate(rng.integers(len(clips), size=10 * takes)):
                    digit, samples = clips[index]
                    perturbed = np.pad(
                        soxr.resample(samples, 16000 * rng.uniform(0.9, 1.1), 48000, "QQ"), 4800
                    )
                    soundfile.write(
                        f"{folder}/data/{speaker:02}/{digit}_{speaker:02}_{number}.wav",
                        0.8 * perturbed,
                        48000,
                    )
            seconds, memory = speechleak(folder, "audit", "--corpus=data", "--effort=quick", *flags)
            yield f"| {600 * takes:,} clips at 48 kHz {' '.join(flags)} | {seconds:.0f} s | {memory:.0f} MB |"


def long_recording(data):
    minutes = np.resize(
        np.concatenate([u.samples() for u in open_corpus(data / "an4").utterances]), 600 * 16000
    )
    with tempfile.TemporaryDirectory() as folder:
        with soundfile.SoundFile(f"{folder}/in.wav", "w", 16000, 1) as file:
            for _ in range(72):
                file.write(minutes)
        for spec, name in (
            ("smooth:125", "out.npz"),
            ("resample:800", "out.wav"),
            ("shred:100,scope=5s", "out.wav"),
        ):
            yield "| `obfuscate {}`, 12 hours | {:.0f} s | {:.0f} MB |".format(
                spec, *speechleak(folder, "obfuscate", spec, "in.wav", name)
            )

"""Whole commands, each in a new process with an empty cache."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from plain_script import SETTINGS
from timing import race

from speechleak.corpora.sources import open_corpus


def speechleak(folder, *arguments):
    """Seconds, and the peak memory of the largest process in MB."""
    start = time.perf_counter()
    environment = os.environ | {"SPEECHLEAK_CACHE": f"{folder}/cache"}
    command = [sys.executable, "-m", "speechleak", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        # Through a small go-between, since a child's peak starts at that of its parent.
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
            "stdout=sys.stderr); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        done = subprocess.run(
            [sys.executable, "-c", measure, *command],
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=log,
        )
        log.seek(0)
        assert not done.returncode, log.read().decode()
    return time.perf_counter() - start, int(done.stdout) / 1024


def drers(folder):
    with Path(folder, "out/results.csv").open(encoding="utf-8") as file:
        return {
            (r["obfuscation"], r["modality"], r["attacker"]): float(r["value"])
            for r in csv.DictReader(file)
            if r["metric"] == "drer"
        }


def dnn_arm(data):
    def ours():
        with tempfile.TemporaryDirectory() as folder:
            speechleak(
                folder,
                "audit",
                "--preset=paper",
                "--attacker=mfcc-dnn",
                "--out=out",
                f"--corpus={data}/gsc4",
                f"--train-corpus={data}/gsc4",
            )
            return [drers(folder)[spec, "recorded", "mfcc-dnn"] for spec in SETTINGS]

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


def bare_audit(data):
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in (
            ("a bare `speechleak audit`", ["audit"]),
            ("the same again", ["audit"]),
            ("`--help`", ["--help"]),
        ):
            yield "| {} | {:.1f} s | {:.0f} MB |".format(name, *speechleak(folder, *arguments))


def learning_curve(data):
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--corpus={data}/gsc4", "--modality=recorded", "--obfuscation=smooth:250"]
        speechleak(folder, "corpus", "info", data / "gsc4")
        for steps in (30, 100, 300):
            with tempfile.TemporaryDirectory() as scratch:
                seconds, _ = speechleak(
                    folder, "audit", *flags, f"--out={scratch}/out", f"--attacker=convnet,steps={steps}"
                )
                yield (
                    f"| {steps} steps | {seconds:.0f} s | DRER "
                    f"{drers(scratch)['smooth:250', 'recorded', f'convnet,steps={steps}']:.1f} |"
                )


def scale(data):
    clips = [
        (int(utterance.text), utterance.samples()) for utterance in open_corpus(data / "fsdd").utterances
    ]
    rng = np.random.default_rng(0)
    for takes in (5, 50):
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
            flags = [
                "--corpus=data",
                "--attacker=mfcc-dnn",
                "--attacker=convnet,steps=50",
                "--modality=recorded",
                "--obfuscation=smooth:250",
            ]
            yield "| an audit of {:,} clips at 48 kHz | {:.0f} s | {:.0f} MB |".format(
                600 * takes, *speechleak(folder, "audit", *flags)
            )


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

"""Whole commands as on an ordinary laptop: with AVX2 alone, and without bfloat16."""

import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import jiwer
import numpy as np
import soundfile
import soxr
from commands import drers, speechleak
from timing import Race, race

from speechleak import score
from speechleak.corpora.sources import open_corpus

HERE = Path(__file__).resolve().parent
FIRST_RELEASE = "b91c0c6"
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def seconds(folder, *arguments, source=HERE.parent / "src"):
    paths = os.pathsep.join(map(str, (HERE / "avx2", HERE, source)))
    return speechleak(folder, *arguments, **AVX2, PYTHONPATH=paths)[0]


def audit(*flags, commit=None):
    """Its time with an empty cache, and its DRERs."""
    with tempfile.TemporaryDirectory() as folder:
        source = {}
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=HERE.parent)
            subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
            source = {"source": f"{folder}/src"}
        return seconds(folder, "audit", *flags, "--out=out", **source), drers(f"{folder}/out")


def convnet(corpus, *specs):
    return (
        f"--corpus={corpus}",
        "--attacker=convnet",
        "--modality=recorded",
        *(f"--obfuscation={s}" for s in specs),
    )


def cost(work, unit, most, work_s, unit_s, remark=""):
    outcome = "" if work_s / unit_s <= most else ", **missed**"
    cells = (work, f"{work_s:.3g} s", unit, f"{unit_s:.3g} s", f"{work_s / unit_s:.1f}", f"{most}{outcome}")
    return f"| {' | '.join(cells)} | {remark}"


def bare_audit(data):
    yield Race("a bare `speechleak audit`", FIRST_RELEASE, 3, audit()[0], audit(commit=FIRST_RELEASE)[0])


def standard_effort(data):
    """Ours is the least effort that does as well as the first release's standard effort."""
    for corpus, spec in product(("gsc4", "arabic-digits"), ("smooth:250", "resample:800")):
        flags, cell = convnet(data / corpus, spec), (spec, "recorded", "convnet")
        theirs_s, theirs = audit(*flags, commit=FIRST_RELEASE)
        for effort in ("quick", "standard"):
            ours_s, ours = audit(*flags, f"--effort={effort}")
            if ours[cell] <= theirs[cell]:
                break
        remark = f"{effort} effort, DRER {ours[cell]:.1f} against {theirs[cell]:.1f}"
        remark += ", **not reached**" * (ours[cell] > theirs[cell])
        yield Race(f"{spec} on {corpus}", FIRST_RELEASE, 5, ours_s, theirs_s, remark)


def sweep(data):
    many, one = (
        audit(*convnet(data / "gsc4", spec))[0]
        for spec in ("smooth:100/125/150/200/250/300/375/500", "smooth:250")
    )
    yield cost("eight settings of `smooth` on gsc4", "smooth:250", 3, many, one)


def own_input(data):
    usual_s, _ = audit(*convnet(data / "gsc4", "resample:800"), "--effort=quick")
    slow_s, _ = audit(*convnet(data / "gsc4", "slow_method:resample"), "--effort=quick")
    yield cost("a function that takes 50 ms a clip", "the same method, built in", 2, slow_s, usual_s)
    with tempfile.TemporaryDirectory() as folder:
        for path in (data / "gsc4").glob("*/*_nohash_*"):
            target = Path(folder, path.parent.name, path.name)
            target.parent.mkdir(exist_ok=True)
            soundfile.write(target, soxr.resample(soundfile.read(path)[0], 16000, 48000), 48000)
        for path in (data / "gsc4").glob("*_list.txt"):
            Path(folder, path.name).write_bytes(path.read_bytes())
        high_s, _ = audit(*convnet(folder, "resample:800"), "--effort=quick")
    yield cost("gsc4 at 48 kHz", "at 16 kHz", 2, high_s, usual_s)


def one_file(data):
    samples = np.concatenate([utterance.samples() for utterance in open_corpus(data / "an4").utterances[:8]])
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(f"{folder}/in.wav", samples[:160_000], 16000)
        best = min(seconds(folder, "attack", "smooth:125", "in.wav") for _ in range(4))
    yield f"| `attack` on ten seconds, with its attacker cached | {best:.1f} s |"


def long_shuffle(data):
    for corpus in ("librispeech/dev-clean", "speechocean"):
        said = [u for u in open_corpus(data / corpus).utterances if u.split not in ("train", "validation")]
        samples, times = np.concatenate([utterance.samples() for utterance in said]), []
        with tempfile.TemporaryDirectory() as folder:
            for minutes in (1, 10):
                soundfile.write(f"{folder}/in.wav", samples[: minutes * 960_000 - 333], 16000)
                seconds(folder, "obfuscate", "shred:100", "in.wav", "shredded.wav", "--seed=0")
                times.append(seconds(folder, "unshred", "shredded.wav", "out.wav"))
            before, after = (soundfile.read(f"{folder}/{name}.wav")[0] for name in ("in", "out"))
        cuts = range(1600, len(before), 1600)
        found = {after[cut - 1600 : cut + 1600].tobytes() for cut in cuts}
        joins = 100 * np.mean([before[cut - 1600 : cut + 1600].tobytes() in found for cut in cuts])
        yield cost(
            f"`unshred`, ten minutes of {corpus}", "one minute", 15, *times[::-1], f"{joins:.1f} % of joins"
        )


def long_transcript(data):
    words = np.resize(
        [
            word
            for u in open_corpus(data / "librispeech/train-clean-5").utterances
            for word in u.text.lower().split()
        ],
        100_000,
    )
    words = words[np.char.isalpha(words)]
    rng = np.random.default_rng(0)
    heard = np.where(rng.random(len(words)) < 0.9, words, rng.permutation(words))[
        rng.random(len(words)) < 0.97
    ]
    texts = " ".join(words), " ".join(heard)

    def check(ours, theirs):
        np.testing.assert_allclose(ours.wer.value, 100 * theirs, atol=0.3)

    yield race(
        "`score`, one transcript of 100,000 words",
        "jiwer",
        1 / 3,
        lambda: score(texts[:1], texts[1:]),
        lambda: jiwer.wer(*texts),
        check,
        3,
    )


def busy_core(data):
    flags = (f"--corpus={data}/an4", "--attacker=asr", "--obfuscation=none", "--device=cpu")
    alone_s, _ = audit(*flags)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            busy_s, _ = audit(*flags)
        finally:
            other.kill()
    yield cost("`asr` on an4 beside a busy program", "alone", 2.5, busy_s, alone_s)

import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from speechleak import Briefing
from speechleak.auditing.results.records import Cell, Run, TrialResult
from speechleak.metrics.numbers import DIGITS
from speechleak.metrics.vocabulary import Vocabulary
from speechleak.obfuscations.channel import Channel
from speechleak.obfuscations.pipeline import Obfuscation

ROOT = Path(__file__).parent.parent
WORDS = ("zero", "one", "five", "six")
SETTINGS = ("smooth:250", "shred:100", "resample:800")
CHAIN = "chain:200,length=4"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
TINY_WHISPER = "openai/whisper-tiny"


def write(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def tone(hz, seconds=1, rate=16000):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate)).astype(np.float32)


def manifest_rows(folder):
    return [
        {
            "path": path.relative_to(folder).as_posix(),
            "speaker": path.stem.partition("_")[0],
            "text": path.parent.name,
        }
        for path in sorted(folder.glob("*/*.wav"))
    ]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    return [sys.executable, "-m", "speechleak", *map(str, arguments)]


def cli(*arguments, status=0, **options):
    """Run the command. A user's mistake must give status 2 and no traceback."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr and "leaked type" not in done.stderr, done.stderr
    return done.stderr if status == 2 else done.stdout


def figure(audit, metric, **where):
    (run,) = (run for cell, run in audit.runs.items() if all(getattr(cell, k) == v for k, v in where.items()))
    return run[metric]


def verdict(audit, obfuscation, modality="recorded"):
    (found,) = (v for v in audit.verdicts if (v.obfuscation, v.modality) == (obfuscation, modality))
    return found


def flags(corpus, settings=SETTINGS, attacker="probes:Logged"):
    return [
        "audit",
        "--corpus",
        corpus,
        "--attacker",
        attacker,
        "--modality",
        "recorded",
        *(f"--obfuscation={s}" for s in settings),
    ]


def jobs(log):
    return [line.split()[1] for line in log.read_text().splitlines()]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def capped(limit, value):
    resource = pytest.importorskip("resource")
    limit = getattr(resource, limit)
    return {"preexec_fn": lambda: resource.setrlimit(limit, (value, value))}


def briefing(vocabulary=None, spec="none", train=(), validation=(), **more):
    channel = Channel(Obfuscation.parse(spec))
    return Briefing(vocabulary or Vocabulary(), channel, train, validation, "quick", 0, **more)


def simulated_run(spoken, ranked, validated=0, speakers=30, obfuscation="none", **more):
    """From rows of digits, and each one's guesses with their scores. The first few are validation trials."""

    def text(digits):
        return " ".join(DIGITS[digit] for digit in digits)

    results = tuple(
        TrialResult(
            str(n), f"{'v' if n < validated else 's'}{n % speakers}", text(digits),
            tuple(text(guess) for guess, _ in guesses), False,
            tuple(score for _, score in guesses if score is not None),
        )
        for n, (digits, guesses) in enumerate(zip(spoken, ranked, strict=True))
    )  # fmt: skip
    cell = Cell("c", "c", CHAIN, obfuscation, "convnet", "informed")
    return Run(cell, results[validated:], Vocabulary(), "standard", validation=results[:validated], **more)

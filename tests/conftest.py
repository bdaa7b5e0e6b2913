import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from hypothesis import settings

from speechleak.corpora.sources import open_corpus
from speechleak.corpora.survey import survey
from speechleak.metrics.vocabulary import Vocabulary

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
WORDS = ("zero", "one", "five", "six")
TINY_WHISPER = "openai/whisper-tiny"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["SPEECHLEAK_CACHE"] = str(tmp_path_factory.mktemp("cache") / "speechleak")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    """With the example plug-ins at hand, as if the user had written them there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT / "examples"), str(ROOT / "tests")]))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SPEECHLEAK_DATA"):
        pytest.skip("SPEECHLEAK_DATA does not name the folder of real recordings")
    return Path(os.environ["SPEECHLEAK_DATA"])


@pytest.fixture(scope="session")
def voices(_own_cache):
    """The built-in utterances."""
    return survey(open_corpus("builtin").saying(Vocabulary()))[0].utterances


@pytest.fixture(scope="session")
def speech(voices):
    """A few seconds of connected digits."""
    import numpy as np

    return np.concatenate([u.samples() for u in voices if u.speaker == "piper-ljspeech-100"][::4])


@pytest.fixture(scope="session")
def small_corpus(voices, tmp_path_factory):
    """One folder a word: 28 speakers, four words, two takes. Tests must not alter it."""
    folder = tmp_path_factory.mktemp("corpora") / "small"
    speakers = sorted({u.speaker for u in voices})[::2]
    for number, utterance in enumerate(voices):
        if utterance.speaker in speakers and utterance.text in WORDS and number % 3 < 2:
            write(folder / utterance.text / f"{utterance.speaker}_{number % 3}.wav", utterance.samples())
    return folder


@pytest.fixture
def own_corpus(small_corpus, tmp_path):
    return Path(shutil.copytree(small_corpus, tmp_path / "own"))


def write(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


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
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout if status == 0 else done.stderr


def figure(audit, metric, **where):
    (run,) = (run for cell, run in audit.runs.items() if all(getattr(cell, k) == v for k, v in where.items()))
    return run[metric]


def verdict(audit, obfuscation, modality="recorded"):
    (found,) = (v for v in audit.verdicts if (v.obfuscation, v.modality) == (obfuscation, modality))
    return found

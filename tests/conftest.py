import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, WORDS, write, write_csv
from hypothesis import settings

from speechleak.attackers import effort
from speechleak.base import cache
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.survey import survey
from speechleak.metrics.vocabulary import Vocabulary

# Each core already has a process of tests. Those that need workers ask for them with --jobs.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")  # Compiling librosa takes longer than all that it is asked.
# Only the tests that ask for the synthesiser wait for it.
VOICE_FILES = os.environ.setdefault("SPEECHLEAK_TEST_VOICES", os.environ.get("SPEECHLEAK_VOICES", ""))
os.environ["SPEECHLEAK_VOICES"] = str(ROOT / "tests")
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["SPEECHLEAK_CACHE"] = str(tmp_path_factory.mktemp("cache") / "speechleak")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_cached_results(_own_cache, tmp_path, monkeypatch):
    """An empty cache but for the decoded recordings, which take seconds to make again."""
    audio = cache.section("audio")
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "results"))
    (cache.section("models").parent / "audio").symlink_to(audio)
    return tmp_path / "results"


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
    """The built-in utterances, by speakers v00 to v54."""
    said = survey(open_corpus("builtin").saying(Vocabulary()))[0].utterances
    return tuple(replace(u, speaker=f"v{number // 20:02}") for number, u in enumerate(said))


@pytest.fixture
def synthesiser(monkeypatch):
    if not VOICE_FILES:
        pytest.skip("SPEECHLEAK_VOICES does not name the folder of Kokoro's voices")
    monkeypatch.setenv("SPEECHLEAK_VOICES", VOICE_FILES)


@pytest.fixture(scope="session")
def speech(voices):
    """A few seconds of connected digits."""
    return np.concatenate([u.samples() for u in voices if u.speaker == "v01"][::3])


@pytest.fixture(scope="session")
def small_corpus(voices, tmp_path_factory):
    """One folder a word: 28 speakers, four words, two takes. Tests must not alter it."""
    folder = tmp_path_factory.mktemp("corpora") / "small"
    speakers = sorted({u.speaker for u in voices})[::2]
    for number, utterance in enumerate(voices):
        if utterance.speaker in speakers and utterance.text in WORDS:
            write(folder / utterance.text / f"{utterance.speaker}_{number % 2}.wav", utterance.samples())
    return folder


@pytest.fixture(scope="session")
def wide_corpus(voices, tmp_path_factory):
    """Four words by 15 training and 40 test speakers: enough that a verdict can be "no leak found"."""
    folder = tmp_path_factory.mktemp("corpora") / "wide"
    speakers = sorted({u.speaker for u in voices})
    rows = []
    for number, u in enumerate(voices):
        if u.text in WORDS:
            write(folder / f"{number}.wav", np.pad(u.samples(), (2000, 16000))[:16000])
            split = "test" if speakers.index(u.speaker) % 11 > 2 else "train"
            rows.append({"path": f"{number}.wav", "speaker": u.speaker, "text": u.text, "split": split})
    return write_csv(folder / "manifest.csv", rows).parent


@pytest.fixture
def standard_effort(tmp_path, monkeypatch, no_cached_results, _in_scratch_folder):
    """Makes standard effort few steps, in workers too. With `steps=` no verdict could vouch for anything."""

    def set_steps(steps):
        monkeypatch.setattr(effort, "convnet_steps", lambda *_: steps)
        (tmp_path / "site").mkdir()
        (tmp_path / "site/sitecustomize.py").write_text(
            f"from speechleak.attackers import effort\neffort.convnet_steps = lambda *_: {steps}"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)

    return set_steps


@pytest.fixture
def small_samples(monkeypatch):
    """Beside a test's few training steps, an attacker's checks on itself would take most of the time."""
    monkeypatch.setattr("speechleak.attackers.validation._RECORDINGS", 48)
    monkeypatch.setattr("speechleak.attackers.validation._CHAINS", 12)
    monkeypatch.setattr("speechleak.attackers.training_speech._MOST_COPIES", 1)
    monkeypatch.setattr("speechleak.auditing.planning.extra_trials._SECONDS", 100)


@pytest.fixture
def own_corpus(small_corpus, tmp_path):
    return Path(shutil.copytree(small_corpus, tmp_path / "own"))


@pytest.fixture
def log(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setenv("JOB_LOG", str(tmp_path / "jobs.log"))
    (tmp_path / "jobs.log").touch()
    return tmp_path / "jobs.log"

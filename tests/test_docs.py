"""The manual's examples, run in order on a small corpus with very little training."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, WORDS, manifest_rows, write, write_csv

from speechleak.attackers import effort
from speechleak.cli import app
from speechleak.utility import activity, events, speakers

BLOCK = re.compile(r"^```(sh|toml|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = sorted((ROOT / "docs").glob("*.md"))


@pytest.fixture
def readers_folder(small_corpus, speech, no_cached_results, small_samples, monkeypatch):
    for path in small_corpus.glob("*/v[01]*.wav"):
        Path("my-corpus", path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("my-corpus", path.parent.name))
    # With a split of its own a corpus needs no folds, each of which would train again.
    rows = manifest_rows(Path("my-corpus"))
    splits = [row | {"split": "test" if row["speaker"] < "v06" else "train"} for row in rows]
    write_csv(Path("my-corpus/manifest.csv"), splits)
    for word, german in zip(WORDS, ("null", "eins", "fünf", "sechs"), strict=True):
        shutil.copytree(Path("my-corpus", word), Path("ziffern", german))
    write(Path("recording.wav"), speech)
    rng = np.random.default_rng(0)
    for number in range(10):
        write(Path(f"sounds/class{number % 2}/{number}.wav"), rng.normal(0, 0.1, 8000))
    write(Path("noises/hiss.wav"), rng.normal(0, 0.1, 16000))
    Path("ref.txt").write_text("a one two\nb three\n")
    Path("hyp.txt").write_text("a 12\nb\n")
    monkeypatch.setattr("speechleak.corpora.conversations._FEWEST_NON_TARGETS", 2)
    monkeypatch.setattr("speechleak.corpora.trials.TALK_S", (2, 3))
    monkeypatch.setattr("speechleak.auditing.planning.extra_trials._SECONDS", 30)
    monkeypatch.setattr(effort, "_CONVNET", dict.fromkeys(effort._CONVNET, 3))
    monkeypatch.setattr("speechleak.attackers.validation._RECORDINGS", 10)
    monkeypatch.setattr("speechleak.attackers.validation._CHAINS", 5)
    monkeypatch.setattr("speechleak.learning.blindness.check._PROBES", 6)
    monkeypatch.setattr("speechleak.learning.front_end._PERFECT", -1)
    for measure in (activity, events, speakers):
        monkeypatch.setattr(measure, "_STEPS", 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_the_examples_run(page, readers_folder):
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("study.toml").write_text(code)
        elif "ffmpeg" not in code or shutil.which("ffmpeg"):
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line)
                if program == "python":
                    subprocess.run([sys.executable, ROOT / arguments[0], *arguments[1:]], check=True)
                else:
                    assert program == "speechleak"
                    assert not app(arguments, standalone_mode=False)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in {
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            }

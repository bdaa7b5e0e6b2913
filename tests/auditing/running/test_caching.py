import os
import shutil
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import soundfile
from helpers import (
    cli,
    command,
    flags,
    jobs,
    read_csv,
    write,
)

from speechleak import Study
from speechleak.auditing.planning.plan import Plan
from speechleak.auditing.running.release_jobs import release_jobs
from speechleak.base import cache
from speechleak.obfuscations.mcadams import McAdams


@pytest.mark.slow
def test_only_what_changed_is_computed_again(own_corpus, log):
    Path("gain.py").write_text("from helper import FACTOR\ndef f(x, *_): return x * FACTOR")
    Path("helper.py").write_text("FACTOR = 0.5")

    def computed(*settings):
        log.write_text("")
        speechleak_flags = flags(own_corpus, settings)
        cli(*speechleak_flags, "--jobs", 1)
        return jobs(log)

    assert computed("smooth:250") == ["none", "smooth:250"]
    assert computed("smooth:250", "gain:f") == ["gain:f"]
    Path("helper.py").write_text("FACTOR = 0.25")
    assert computed("smooth:250", "gain:f") == ["gain:f"]
    clip = next(own_corpus.glob("one/*.wav"))
    before = clip.stat()
    write(clip, soundfile.read(clip)[0][::-1])
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed("smooth:250") == ["none", "smooth:250"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "release",
    ["Waveform(noise, 800, 3.5)", "Spectrogram(noise, 8.0, 0.4)", "Features(noise, 7)"],
)
def test_a_slow_method_gets_each_trial_once_whatever_the_attackers(small_corpus, log, release):
    source = (
        "import time\nimport numpy\nfrom speechleak import *\n"
        "def f(x, *_):\n"
        f"    print('-', hash(x.sum()), file=open({str(log)!r}, 'a'))\n"
        "    time.sleep(0.01)\n"
        "    noise = numpy.random.default_rng().random(9)\n"
        f"    return {release}\n"
    )

    def audit(source, *numbers):
        Path("slow.py").write_text(source)
        log.write_text("")
        attackers = [f"--attacker=probes:Echo,number={number}" for number in numbers]
        shutil.rmtree("out", ignore_errors=True)
        cli(*flags(small_corpus, ["slow:f"], "probes:Echo"), *attackers, "--jobs", 2, "--out", "out")
        return Counter(jobs(log)), {(row["trial"], row["guess"]) for row in read_csv("out/guesses.csv")}

    runs, heard = audit(source, 1)
    # The plan's own probes are a few joined recordings, and one of a training speaker, which it also times.
    assert (sum(count > 1 for count in runs.values()), 40 < len(runs) < 60, len(heard)) == (1, True, 2 * 40)
    assert audit(source, 2) == ({}, heard)
    if not release.startswith("Features"):  # What follows does not depend on the kind of release.
        return
    assert audit(source + "# changed")[0].keys() == runs.keys()
    cli("cache", "clear", "jobs")
    assert audit(source)[0].keys() == runs.keys()


def test_release_jobs_spare_every_attacker_the_slow_method(small_corpus, no_cached_results, monkeypatch):
    attackers = ["probes:Echo", "probes:Deaf"]
    settings = ["mcadams:0.8", "smooth:250"]
    attacks = Plan(
        Study(corpus=small_corpus, obfuscation=settings, attacker=attackers, modality="single")
    ).jobs
    (job,) = {tuple(each.keys): each for each in release_jobs(attacks)}.values()
    job.run(job.keys, "cpu", print)
    monkeypatch.setattr(McAdams, "stream", lambda *_: pytest.fail("A release was made again."))
    assert all(attack.run(attack.keys, "cpu", print).keys() == set(attack.keys) for attack in attacks)


def test_a_library_that_a_plug_in_imports_counts_once_it_is_installed_anew(tmp_path, monkeypatch):
    library = tmp_path / "site/voice_library/__init__.py"
    library.parent.mkdir(parents=True)
    library.write_text("GAIN = 1")
    Path("thin.py").write_text("import voice_library\ndef f(x, *_): return x")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    script = (
        "import sysconfig; from speechleak.base.plugins import Plugin; "
        f"sysconfig.get_path = lambda name: {str(tmp_path / 'site')!r}; "
        "print(Plugin.parse('thin:f').fingerprint())"
    )
    first, again = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    library.write_text("GAIN = 2")
    assert first == again != subprocess.check_output([sys.executable, "-c", script])


def test_two_audits_share_a_private_cache_that_can_be_cleared(small_corpus, empty_cache):
    arguments = flags(small_corpus, ["shred:100"], "mfcc-dnn")
    processes = [subprocess.Popen(command(*arguments, "--jobs", 1, "--out", out)) for out in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert Path("a/results.csv").read_bytes() == Path("b/results.csv").read_bytes()
    assert stat.S_IMODE(empty_cache.stat().st_mode) == 0o700
    assert str(empty_cache) in cli("cache", "info")
    cli("cache", "clear")
    assert not list(empty_cache.iterdir())


def test_a_part_of_the_cache_that_is_a_link_is_refused_before_anything_is_cleared(empty_cache):
    Path("corpora").mkdir()
    kept = [Path("corpora/own.txt"), cache.section("jobs") / "done.json"]
    for path in kept:
        path.write_text("{}")
    (empty_cache / "audio").symlink_to(Path("corpora").absolute())
    assert "audio is a link" in cli("cache", "clear", "jobs", "audio", status=2)
    assert all(path.exists() for path in kept)

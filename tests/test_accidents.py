import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import cli, command, read_csv, write

import speechleak

resource = pytest.importorskip("resource")
SETTINGS = ("smooth:250", "shred:100", "resample:800")


@pytest.fixture
def log(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setenv("JOB_LOG", str(tmp_path / "jobs.log"))
    (tmp_path / "jobs.log").touch()
    return tmp_path / "jobs.log"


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
    return {"preexec_fn": lambda: resource.setrlimit(limit, (value, value))}


@pytest.mark.parametrize("accident", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_audit_keeps_its_finished_jobs(small_corpus, log, accident):
    log.with_suffix(".hold").write_text("shred:100")
    arguments = [*flags(small_corpus), "--jobs", 1, "--out", "out"]
    # A shell's background job ignores Ctrl-C, and so would a child of these tests.
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True, **heeding) as process:
        wait_for(lambda: "shred:100" in jobs(log))
        assert "right now" in cli(*arguments, status=2)
        process.send_signal(accident)
        assert "Traceback" not in process.communicate()[1]
    log.with_suffix(".hold").unlink()
    cli(*arguments)
    assert jobs(log) == ["none", "smooth:250", "shred:100", "shred:100", "resample:800"]
    assert {row["obfuscation"] for row in read_csv("out/results.csv")} == {"none", *SETTINGS}


def test_a_full_disk_gives_a_message_and_no_half_written_file(small_corpus, speech, empty_cache):
    full = capped(resource.RLIMIT_FSIZE, 30_000)
    write(Path("in.wav"), speech)
    assert "Cannot write" in cli("obfuscate", "shred:100", "in.wav", "released/a.wav", status=2, **full)
    assert not list(Path("released").iterdir())
    arguments = [*flags(small_corpus, ["none"], "mfcc-dnn"), "--out", "out"]
    assert "Cannot write" in cli(*arguments, status=2, **full)
    cli("corpus", "info", small_corpus)
    assert "Cannot write" in cli(*arguments, status=2, **full)
    assert "leaks" in cli(*arguments)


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


@pytest.mark.parametrize(
    "release",
    ["Waveform(noise, 800, 3.5)", "Spectrogram(noise, 8.0, 0.4)", "Features(noise, 7)"],
)
def test_a_slow_device_hears_each_trial_once_whatever_the_attackers(small_corpus, log, release):
    source = (
        "import time\nimport numpy\nfrom speechleak import *\n"
        "def f(*_):\n"
        f"    print('- run', file=open({str(log)!r}, 'a'))\n"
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
        return len(jobs(log)), {(row["trial"], row["guess"]) for row in read_csv("out/guesses.csv")}

    runs, heard = audit(source, 1)
    assert (runs, len(heard)) == (40, 2 * 40)
    assert audit(source, 2) == (0, heard)
    assert audit(source + "# changed")[0] == 40
    cli("cache", "clear", "jobs")
    assert audit(source)[0] == 40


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


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    small_corpus, log, monkeypatch, tmp_path
):
    from distributed import LocalCluster

    study = speechleak.Study(
        corpus=small_corpus,
        attacker=["probes:Logged", "convnet,steps=8"],
        modality="recorded",
        obfuscation="shred:100",
    )
    log.with_suffix(".hold").write_text("shred:100")
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        script = (
            f"import speechleak; speechleak.audit(speechleak.Study(**{study.model_dump(mode='json')}), "
            f"cluster='{cluster.scheduler_address}', out='there')"
        )
        with subprocess.Popen([sys.executable, "-c", script]) as process:
            held = wait_for(lambda: [line for line in log.read_text().splitlines() if "shred" in line])
            os.kill(int(held[0].split()[0]), signal.SIGKILL)
            log.with_suffix(".hold").unlink()
            assert process.wait(timeout=240) == 0
    assert jobs(log).count("shred:100") == 2
    monkeypatch.setenv("SPEECHLEAK_CACHE", str(tmp_path / "another cache"))
    speechleak.audit(study, jobs=1, out="here")
    assert Path("here/guesses.csv").read_bytes() == Path("there/guesses.csv").read_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_under_a_memory_cap_long_audio_streams_and_limits_refuse_at_once(speech, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    cap = capped(resource.RLIMIT_DATA, 300 * 2**20)
    with soundfile.SoundFile("long.wav", "w", 16000, 1) as file:
        for _ in range(90):  # 350 MB once decoded.
            file.write(np.resize(speech, 60 * 16000))
    cli("obfuscate", "shred:100,scope=5s+resample:800", "long.wav", "out.wav", **cap)
    cli("obfuscate", "smooth:125", "long.wav", "out.npz", **cap)
    assert soundfile.info("out.wav").duration == 5400
    assert "limit of 10000" in cli("unshred", "long.wav", "back.wav", "--block", 100, status=2, **cap)
    Path("m.csv").write_text("path,speaker,text\nlong.wav,a,one two\n")
    assert "limit of 120 s" in cli("audit", "--corpus", "m.csv", status=2, **cap)
    Path("huge.toml").write_text(
        f"obfuscation = {[f'shred:{n}' for n in range(1, 400)]}\nroom = {[n / 100 for n in range(99)]}"
    )
    assert "limit of 10000" in cli("audit", "huge.toml", status=2, **cap)

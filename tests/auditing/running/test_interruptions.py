import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import (
    SETTINGS,
    capped,
    cli,
    command,
    flags,
    jobs,
    read_csv,
    wait_for,
    write,
)

import speechleak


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


@pytest.mark.slow
def test_a_full_disk_gives_a_message_and_no_half_written_file(small_corpus, speech, empty_cache):
    full = capped("RLIMIT_FSIZE", 30_000)
    write(Path("in.wav"), speech)
    assert "Cannot write" in cli("obfuscate", "shred:100", "in.wav", "released/a.wav", status=2, **full)
    assert not list(Path("released").iterdir())
    arguments = [*flags(small_corpus, ["none"], "mfcc-dnn"), "--out", "out"]
    assert "Cannot write" in cli(*arguments, status=2, **full)
    cli("corpus", "info", small_corpus)
    assert "Cannot write" in cli(*arguments, status=2, **full)
    assert "leaks" in cli(*arguments)


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    small_corpus, log, monkeypatch, tmp_path
):
    from distributed import LocalCluster

    study = speechleak.Study(
        corpus=small_corpus,
        attacker=["probes:Logged", "convnet,steps=2"],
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


def test_workers_end_with_a_killed_audit(small_corpus, log):
    log.with_suffix(".hold").write_text("shred:100")
    with subprocess.Popen(command(*flags(small_corpus), "--jobs", 2)) as process:
        held = wait_for(lambda: [line for line in log.read_text().splitlines() if "shred" in line])
        worker = psutil.Process(int(held[0].split()[0]))
        process.kill()

        def ended():
            with suppress(psutil.NoSuchProcess):
                return worker.status() == psutil.STATUS_ZOMBIE
            return True

        try:
            assert wait_for(ended)
        finally:
            log.with_suffix(".hold").unlink()

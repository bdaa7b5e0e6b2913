"""Running jobs here, in local processes or on a cluster. Each result is stored the moment it arrives."""

import functools
import json
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import loky
import psutil

from speechleak.auditing.study import Study
from speechleak.base import cache
from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import write_text

_MOST_WORKERS_BY_DEFAULT = 6  # Together they stay under 4 GB.
_WORTH_A_PROCESS_S = 6
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Loky takes a worker that grows for one that leaks, but loading a model is no leak.
_WORKER_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "3e9"}
_one_job_at_a_time = threading.Lock()  # PyTorch's seed and thread count belong to the whole process.


class Job(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def seconds(self) -> float: ...
    @property
    def model(self) -> str: ...
    @property
    def keys(self) -> list[str]: ...
    @property
    def uses_all_cores(self) -> bool: ...
    def run(self, keys: Sequence[str], device: str, progress: Callable[[float], None]) -> dict[str, Any]: ...


Progress = Callable[[float, str], None]
"""Takes the share of the work that is done, and what is going on."""
Work = tuple[Job, list[str]]


def execute(jobs: Sequence[Job], study: Study, progress: Progress) -> dict[str, Any]:
    """Every job's outcomes by key, computing only those that the cache lacks."""
    folder = cache.section("jobs")
    outcomes: dict[str, Any] = {}
    waiting: list[Work] = []
    claimed: set[str] = set()
    for job in jobs:
        stored = {key: path for key in job.keys if (path := folder / f"{key}.json").exists()}
        outcomes |= {key: json.loads(path.read_bytes()) for key, path in stored.items()}
        if missing := [key for key in job.keys if key not in stored and key not in claimed]:
            waiting.append((job, missing))
            claimed.update(missing)
    total_s, done_s, finished = sum(job.seconds for job, _ in waiting), 0.0, 0

    def show(doing: str, running_s: float = 0) -> None:
        progress((done_s + running_s) / total_s, f"{doing} ({finished} of {len(waiting)} jobs done)")

    for job, found in _results(waiting, study, show) if waiting else ():
        for key, outcome in found.items():
            write_text(cache.section("jobs") / f"{key}.json", json.dumps(outcome))
        outcomes |= found
        done_s, finished = done_s + job.seconds, finished + 1
        show(f"Finished {job.label}")
    return outcomes


def _results(
    waiting: list[Work], study: Study, show: Callable[[str, float], None]
) -> Iterator[tuple[Job, dict[str, Any]]]:
    shared, here = _divide(waiting, study)
    if shared:
        show(f"Starting {len(shared)} jobs side by side", 0)
        with (
            _cluster(study.cluster)
            if study.cluster
            else _processes(min(len(shared), workers(study))) as executor
        ):
            futures = {
                executor.submit(run_job, job, keys, study.device): job for job, keys in _in_order(shared)
            }
            for future in as_completed(futures):
                yield futures[future], future.result()
    for job, keys in here:

        def working(share: float, job: Job = job) -> None:
            show(f"Working on {job.label}", share * job.seconds)

        working(0)
        yield job, run_job(job, keys, study.device, working)


def _in_order(waiting: list[Work]) -> list[Work]:
    """The longest first, so that none is left over at the end; but last those that need another's weights."""
    longest_first = sorted(waiting, key=lambda work: -work[0].seconds)
    trainers = {job.model: job for job, _ in reversed(longest_first)}
    return sorted(longest_first, key=lambda work: trainers[work[0].model] is not work[0])


def _divide(waiting: list[Work], study: Study) -> tuple[list[Work], list[Work]]:
    """The jobs for other processes, and those that run here one by one."""
    if study.cluster:
        return waiting, []
    large = [work for work in waiting if work[0].uses_all_cores]
    if large or study.device != "auto":
        from speechleak.learning.accelerators import choose_device

        # Several large models share a GPU only on request, since its memory may not hold them.
        large = [] if choose_device(study.device) != "cpu" and study.jobs else large
    small = [work for work in waiting if not any(work is other for other in large)]
    # Code in the user's own script cannot be imported anywhere else.
    in_script = any("__main__:" in spec for spec in study.code)
    worth_it = study.jobs or sum(job.seconds for job, _ in small) > 2 * _WORTH_A_PROCESS_S
    return (
        (small, large)
        if workers(study) > 1 and len(small) > 1 and worth_it and not in_script
        else ([], small + large)
    )


@functools.cache
def cores() -> int:
    return loky.cpu_count(only_physical_cores=True)


def workers(study: Study) -> int:
    return study.jobs or min(cores(), _MOST_WORKERS_BY_DEFAULT)


def threads_for(uses_all_cores: bool, device: str) -> int:
    """The number of threads alters rounding, so it depends on the job, never on the workers."""
    return cores() if uses_all_cores and device == "cpu" else 1


def run_job(
    job: Job, keys: list[str], device: str, progress: Callable[[float], None] = lambda share: None
) -> dict[str, Any]:
    import torch

    from speechleak.learning.accelerators import choose_device, on_threads

    device = choose_device(device)
    with _one_job_at_a_time, on_threads(threads_for(job.uses_all_cores, device)), torch.random.fork_rng([]):
        try:
            return {
                key: outcome | {"device": device} for key, outcome in job.run(keys, device, progress).items()
            }
        except torch.OutOfMemoryError as error:
            raise SpeechleakError(
                f"{job.label}: the GPU is out of memory. Use fewer --jobs, or --device cpu."
            ) from error


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    # A worker that is killed cannot remove the clean speech that it wrote for a program.
    scratch = tempfile.TemporaryDirectory(prefix="speechleak-", ignore_cleanup_errors=True)
    pool = loky.ProcessPoolExecutor(
        count, initializer=_end_with, initargs=(os.getpid(), scratch.name), env=_WORKER_ENVIRONMENT
    )
    try:
        yield pool
    except BrokenExecutor as error:
        raise SpeechleakError(
            "A worker process died, perhaps for lack of memory. Finished jobs are kept; go on with "
            "fewer --jobs."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        scratch.cleanup()


def _end_with(parent: int, scratch: str) -> None:
    """A worker whose audit was killed would go on training, and hold its lock in the cache."""

    def watch() -> None:
        # Not by os.getppid(), which on Windows still names a parent that has died.
        with suppress(psutil.NoSuchProcess):
            audit = psutil.Process(parent)
            while audit.is_running() and audit.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the audit's to handle.
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise SpeechleakError("--cluster needs Dask: install speechleak with its extra [cluster].") from error
    try:
        client = Client(address, timeout=20, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SpeechleakError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield client.get_executor(pure=False)
    except KilledWorker as error:
        raise SpeechleakError(
            f"A job killed every worker that tried it, perhaps for lack of memory: {error}"
        ) from error
    finally:
        client.close()

"""Running the command in a new process, with a cache of its own."""

import csv
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def speechleak(folder, *arguments, **variables):
    """Seconds, and the peak memory in MB of all its processes together, counting shared pages once."""
    environment = os.environ | variables | {"SPEECHLEAK_CACHE": f"{folder}/cache"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is not compiled at every start.
    command = [sys.executable, "-m", "speechleak", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        status = None
        while status is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(map(_memory, [process, *process.children(recursive=True)])))
            with suppress(psutil.TimeoutExpired):  # Looking takes time too, so a long run is looked at less.
                status = process.wait(min(0.5, 0.02 + (time.perf_counter() - start) / 20))
        log.seek(0)
        assert not status, log.read().decode()
    return time.perf_counter() - start, peak / 1e6


def _memory(process):
    found = process.memory_full_info()
    return getattr(found, "pss", found.rss)


def drers(out):
    with Path(out, "results.csv").open(encoding="utf-8") as file:
        return {
            (row["obfuscation"], row["modality"], row["attacker"]): float(row["value"])
            for row in csv.DictReader(file)
            if row["metric"] == "drer"
        }

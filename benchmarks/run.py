"""Every timing in docs/performance.md, as rows of its tables.

SPEECHLEAK_DATA=... python benchmarks/run.py [NAME...]
"""

import os
import sys
from importlib import import_module
from pathlib import Path

# Each module is imported when its turn comes, so one benchmark needs none of the others' peers.
MODULES = {
    "signal_races": ("obfuscating", "features", "scoring", "reassembly"),
    "recogniser_races": ("recognising",),
    "whole_audits": (
        "dnn_arm",
        "start_up",
        "repeating",
        "tuning",
        "scale",
        "long_recording",
    ),
    "laptop_races": (
        "bare_audit",
        "standard_effort",
        "sweep",
        "own_input",
        "one_file",
        "long_shuffle",
        "long_transcript",
        "busy_core",
    ),
    "device_races": ("accelerator",),
}

if __name__ == "__main__":
    homes = {name: module for module, names in MODULES.items() for name in names}
    for name in sys.argv[1:] or homes:
        for row in getattr(import_module(homes[name]), name)(Path(os.environ["SPEECHLEAK_DATA"]).resolve()):
            print(row, flush=True)

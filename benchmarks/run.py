"""Every timing in docs/performance.md, as rows of its tables.

SPEECHLEAK_DATA=... python benchmarks/run.py [NAME...]
"""

import os
import sys
from pathlib import Path

from recogniser_races import recognising
from signal_races import features, obfuscating, reassembly, scoring
from whole_audits import bare_audit, dnn_arm, learning_curve, long_recording, scale

ALL = (
    obfuscating,
    features,
    scoring,
    reassembly,
    recognising,
    dnn_arm,
    bare_audit,
    learning_curve,
    scale,
    long_recording,
)

if __name__ == "__main__":
    by_name = {benchmark.__name__: benchmark for benchmark in ALL}
    for name in sys.argv[1:] or by_name:
        for row in by_name[name](Path(os.environ["SPEECHLEAK_DATA"]).resolve()):
            print(row, flush=True)

"""The contrasts behind the paper's six findings, from a finished run of its preset.

python benchmarks/findings.py audits/paper
"""

import sys
from math import inf

import numpy as np

import speechleak
from speechleak.metrics.figures import by_speaker
from speechleak.metrics.intervals import Estimate, bootstrap

OPEN, TUNED, DNN = "asr,decode=open", "asr-tuned,decode=open", "mfcc-dnn"
SMOOTH = [f"smooth:{tau}" for tau in (125, 250, 375, 500)]
RESAMPLE = [f"resample:{rate},filter=hann" for rate in (800, 500, 320)]
SHRED = [f"shred:{block}" for block in (500, 200, 100)]


def main(folder):
    runs = speechleak.read_audit(folder).runs

    def find(corpus, modality, obfuscation, attacker=None, train=None):
        """By default the paper's recogniser: tuned, except for shredding."""
        attacker = attacker or (OPEN if obfuscation in SHRED else TUNED)
        return next(
            run for cell, run in runs.items()
            if (cell.corpus, *cell[2:5]) == (corpus, modality, obfuscation, attacker)
            and (attacker != DNN or cell.train_corpus == (train or corpus))
        )  # fmt: skip

    def rates(run, metric):
        sums = by_speaker(run.speakers, run.counts.counted[metric], run.counts.out_of[metric])
        return dict(zip(sorted(set(run.speakers)), 100 * sums[:, 0] / sums[:, 1], strict=True))

    def contrast(label, firsts, seconds, metric="drer"):
        """The mean over the pairs of runs, paired by speaker."""
        pairs = [(rates(a, "drer"), rates(b, metric)) for a, b in zip(firsts, seconds, strict=True)]
        shared = sorted(pairs[0][0].keys() & pairs[0][1].keys())
        rows = np.array([[np.mean([a[who] - b[who] for a, b in pairs]), 1] for who in shared])
        value, error = bootstrap(rows, lambda sums: sums[:, 0] / sums[:, 1])
        print(f"{label}: {Estimate(float(value), float(error), len(rows), limits=(-inf, inf))}")

    settings = SMOOTH + RESAMPLE + SHRED
    for corpus in ("gsc4", "fsdd"):
        print(corpus)
        singles, chains = ([find(corpus, m, s) for s in settings] for m in ("recorded", "chain:200"))
        dnn = [find(corpus, "recorded", setting, DNN) for setting in settings]
        contrast("1. exact - fuzzy, chains", chains, chains, "drer_fuzzy")
        for family in (SMOOTH, RESAMPLE, SHRED):
            contrast(
                f"2. {family[-1]} - {family[0]}, chains",
                *([find(corpus, "chain:200", family[end])] for end in (-1, 0)),
            )
        contrast("3. single - chain", singles, chains)
        contrast(
            "3. gap 100 - gap 500, smoothed",
            *([find(corpus, f"chain:{gap}", s) for s in SMOOTH] for gap in (100, 500)),
        )
        contrast("4. recogniser - DNN, single", singles, dnn)
        contrast("5. shredded - clean, DNN", dnn[-3:], [find(corpus, "recorded", "none", DNN)] * 3)
        for setting in SMOOTH + SHRED:
            print(f"6. DNN's leak on chains, {setting}: {find(corpus, 'chain:200', setting, DNN)['leak']}")
    crossed, matched = (
        [find("gsc4", "recorded", s, DNN, train) for s in settings] for train in ("fsdd", "gsc4")
    )
    contrast("4. from fsdd - matched, on gsc4", crossed, matched)
    for setting in ["none", *settings]:
        found = [find("dev-clean", "recorded", setting)["wer"]]
        found += [
            find(corpus, m, setting)["drer"] for corpus in ("gsc4", "fsdd") for m in ("recorded", "chain:200")
        ]
        found += [
            find(corpus, m, setting, DNN)["drer"]
            for corpus in ("gsc4", "fsdd")
            for m in ("recorded", "chain:200")
        ]
        print("|", " | ".join([setting, *map(str, found)]), "|")


if __name__ == "__main__":
    main(sys.argv[1])

"""The share of true joins that `unshred` restores.

python benchmarks/joins.py CORPUS...
"""

import sys
from collections.abc import Sequence

import numpy as np

from speechleak.audio.releases import RATE_HZ, Array, Waveform
from speechleak.base.seeds import rng_for
from speechleak.corpora.sources import open_corpus
from speechleak.corpora.trials import Speech
from speechleak.obfuscations.pipeline import Obfuscation
from speechleak.restorers.unshred.reassembly import unshred


def restored(recordings: Sequence[Array], block_ms: int) -> tuple[float, float]:
    """In percent: true joins whose two whole blocks are neighbours again, and recordings restored exactly."""
    obfuscation, block = Obfuscation.parse(f"shred:{block_ms}"), block_ms * RATE_HZ // 1000
    joins, whole = [], []
    for number, samples in enumerate(recordings):
        shredded = obfuscation.release(Speech(samples), rng_for("joins", number))
        result = unshred(Waveform(shredded.samples, RATE_HZ), block_ms).samples
        found = result.tobytes()
        joins += [
            samples[cut - block : cut + block].tobytes() in found for cut in range(block, len(samples), block)
        ]
        whole.append(np.array_equal(result, samples))
    return 100 * np.mean(joins), 100 * np.mean(whole)


if __name__ == "__main__":
    for source in sys.argv[1:]:
        corpus = open_corpus(source)
        recordings = [utterance.samples() for utterance in corpus.utterances]
        for block_ms in (100, 200, 500):
            print(
                f"{corpus.name}, {block_ms} ms: {{:.1f}} % of joins, {{:.0f}} % of recordings".format(
                    *restored(recordings, block_ms)
                )
            )

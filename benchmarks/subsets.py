"""A manifest of a part of a corpus.

python benchmarks/subsets.py CORPUS MANIFEST speakers N   keeps N training speakers
python benchmarks/subsets.py CORPUS MANIFEST takes N      keeps N recordings of each word by each of them
python benchmarks/subsets.py CORPUS MANIFEST clips N      trains on N clips, and tests on nearly all others
python benchmarks/subsets.py CORPUS MANIFEST strings N    tests no digits but strings of N
"""

import sys
from pathlib import Path

from speechleak.base.seeds import fingerprint
from speechleak.base.tables import write_table
from speechleak.corpora.corpus import by_speaker
from speechleak.corpora.sources import open_corpus
from speechleak.metrics.vocabulary import Vocabulary

VALIDATION_CLIPS = 64


def digits(text):
    return len(Vocabulary().sensitive(Vocabulary().normalise(text)))


def main(source, manifest, unit, count):
    speakers = sorted(
        by_speaker(open_corpus(source).utterances).values(), key=lambda said: fingerprint(said[0].speaker)
    )
    rows, left, validation_left = [], int(count), VALIDATION_CLIPS
    for said in speakers:
        split = said[0].split
        if unit == "strings":
            said = [u for u in said if split != "test" or digits(u.text) in (0, int(count))]
        elif unit == "takes":
            takes = ([u for u in said if u.text == text] for text in dict.fromkeys(u.text for u in said))
            said = [u for each in takes for u in each[: int(count)]] if split == "train" else said
        elif split == "train" and left > 0:
            left -= 1 if unit == "speakers" else len(said)
        elif unit == "speakers":
            split = "" if split == "train" else split
        elif split == "validation" and validation_left > 0:
            validation_left -= len(said)
        else:
            split = "test"
        rows += [
            {
                "path": str(u.path),
                "speaker": u.speaker,
                "text": u.text,
                "split": split,
                "start": u.start_s,
                "end": u.end_s,
            }
            for u in said * bool(split)
        ]
    write_table(Path(manifest), list(rows[0]), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])

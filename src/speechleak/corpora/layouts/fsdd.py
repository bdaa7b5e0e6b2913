"""The Free Spoken Digit Dataset: `recordings/DIGIT_SPEAKER_N.wav`."""

from pathlib import Path

from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts.naming import matching, name_within


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    found = matching(files, r".*/(\d)_([^_]+)_\d+", "FSDD")
    return [Utterance(path, name_within(folder, path), match[2], match[1]) for path, match in found.items()]

"""Google Speech Commands: `WORD/SPEAKER_nohash_N.wav`, split by its two lists."""

from pathlib import Path, PureWindowsPath

from speechleak.base.storage import read_text
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts.naming import matching, name_within

_LISTS = {"testing_list.txt": "test", "validation_list.txt": "validation"}


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    speech = [path for path in files if path.parent.name != "_background_noise_"]
    found = matching(speech, r"(.+)/(.+)_nohash_\d+", "Speech Commands")
    # Without suffixes, so that the lists still hold for a corpus converted to FLAC.
    splits = {
        PureWindowsPath(line).with_suffix("").as_posix(): _LISTS[path.name]
        for path in files if path.name in _LISTS
        for line in read_text(path).split()
    }  # fmt: skip
    return [
        Utterance(
            path,
            name_within(folder, path),
            match[2],
            match[1],
            splits.get(match[0], "train") if splits else "",
        )
        for path, match in found.items()
    ]

"""AudioMNIST: `data/SPEAKER/DIGIT_SPEAKER_N.wav`, split as its authors' first fold."""

import json
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import read_text
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts.naming import matching, name_within

_TEST = {5, 13, 18, 22, 26, 32, 33, 42, 45, 51, 52, 60}
_VALIDATION = {4, 11, 12, 15, 21, 27, 31, 41, 44, 47, 50, 59}
_SPLITS = dict.fromkeys(_TEST, "test") | dict.fromkeys(_VALIDATION, "validation")
_OLDEST = 120


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    found = matching(files, r"(\d\d)/(\d)_\1_\d+", "AudioMNIST")
    # A part of the corpus without all of the fold's test speakers is split like any other corpus.
    has_split = {int(match[1]) for match in found.values()} >= _TEST
    described = next((_speakers(path) for path in files if path.name == "audioMNIST_meta.txt"), {})
    return [
        Utterance(
            path, name_within(folder, path), match[1], match[2],
            split=_SPLITS.get(int(match[1]), "train") if has_split else "",
            attributes=described.get(match[1], {}),
        )
        for path, match in found.items()
    ]  # fmt: skip


def _speakers(path: Path) -> dict[str, dict[str, str]]:
    try:
        speakers = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise SpeechleakError(f"{path} is not JSON: {error}.") from error
    return {
        speaker: {
            key: str(value).strip().lower()
            for key, value in facts.items()
            # The published file gives one speaker's age as 1234.
            if key != "recordingdate" and not (key == "age" and str(value).isdigit() and int(value) > _OLDEST)
        }
        for speaker, facts in speakers.items()
    }

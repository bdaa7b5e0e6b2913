"""LibriSpeech: `SUBSET/SPEAKER/CHAPTER/*.flac` beside `*.trans.txt`."""

from dataclasses import replace
from pathlib import Path

from speechleak.audio.files import is_recording
from speechleak.base.errors import SpeechleakError, some
from speechleak.base.storage import read_text
from speechleak.corpora.corpus import Utterance
from speechleak.corpora.layouts.naming import name_within
from speechleak.metrics.transcript_files import read_id_lines

_SEXES = {"F": "female", "M": "male"}


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    texts = {
        path.parent / name: text
        for path in files if path.name.endswith(".trans.txt")
        for name, text in read_id_lines(path).items()
    }  # fmt: skip
    if not texts:
        return None
    recordings = {path.with_suffix(""): path for path in files if is_recording(path)}
    if untranscribed := [str(path) for stem, path in recordings.items() if stem not in texts]:
        raise SpeechleakError(f"No .trans.txt has a line for {some(untranscribed)}.")
    described = _speakers(
        [folder.parent / "SPEAKERS.TXT", *(path for path in files if path.name == "SPEAKERS.TXT")]
    )
    utterances = []
    for stem, text in texts.items():
        path, speaker = recordings.get(stem, stem.with_suffix(".flac")), stem.name.partition("-")[0]
        utterances.append(
            Utterance(path, name_within(folder, path), speaker, text, attributes=described.get(speaker, {}))
        )
    return _split_by_subset(utterances)


def _split_by_subset(utterances: list[Utterance]) -> list[Utterance]:
    """A folder of several subsets is split by their names."""
    subsets = [utterance.path.parent.parent.parent.name.partition("-")[0] for utterance in utterances]
    splits = {"train": "train", "dev": "validation" if "test" in subsets else "test", "test": "test"}
    if not {"train"} < set(subsets) <= set(splits):
        return utterances
    return [
        replace(utterance, split=splits[subset])
        for utterance, subset in zip(utterances, subsets, strict=True)
    ]


def _speakers(candidates: list[Path]) -> dict[str, dict[str, str]]:
    rows = ([cell.strip() for cell in line.split("|")] for path in candidates if path.is_file()
            for line in read_text(path).splitlines())  # fmt: skip
    return {row[0]: {"gender": _SEXES[row[1]]} for row in rows if len(row) > 1 and row[1] in _SEXES}

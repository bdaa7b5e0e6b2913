"""A table with the columns `path,speaker,text`, and optionally `split,start,end` and attributes.

Common Voice, Hugging Face's `metadata.csv` and NeMo's JSON Lines are such tables, with other column names.
"""

import math
from dataclasses import replace
from pathlib import Path

from speechleak.base.errors import SpeechleakError, some, unknown
from speechleak.base.tables import ID_NAMES, PATH_NAMES, SPEAKER_NAMES, TEXT_NAMES, Names, Row, read_table
from speechleak.corpora.corpus import EXPORTED_CONDITION, EXPORTED_MODALITY, Utterance

_EXPORTED = (EXPORTED_MODALITY, EXPORTED_CONDITION)
_NAMES: Names = {
    "path": PATH_NAMES,
    "speaker": SPEAKER_NAMES,
    "text": TEXT_NAMES,
    "id": ID_NAMES,
    "split": ("split",),
    "start": ("start", "offset", "start_time"),
    "end": ("end", "end_time", "stop"),
} | {name: (name,) for name in _EXPORTED}
_SUFFIXES = {".csv", ".tsv", ".jsonl", ".json"}
_SPLITS = {
    "": "", "train": "train", "training": "train", "test": "test", "testing": "test", "eval": "test",
    "validation": "validation", "valid": "validation", "val": "validation", "dev": "validation",
}  # fmt: skip


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    """The manifest that lies in the folder, or in the one folder that an archive put around it."""
    tables = [path for path in files if path.suffix.lower() in _SUFFIXES and folder in path.parents[:3]]
    # Common Voice's other tables are parts of this one, or were rejected.
    tables = [path for path in tables if path.name == "validated.tsv"] or tables
    near = [path for path in tables if folder in path.parents[:2] or path.stem == "metadata"]
    manifests = [path for path in near if read_table(path, ("path", "text"), _NAMES) is not None]
    if len(manifests) > 1 and all(
        path.stem == "metadata" and path.parent.name.lower() in _SPLITS for path in manifests
    ):
        return [
            replace(each, name=f"{path.parent.name}/{each.name}", split=_SPLITS[path.parent.name.lower()])
            for path in manifests
            for each in read_file(path)
        ]
    if len(manifests) > 1:
        raise SpeechleakError(
            f"{folder} holds several manifests: {some(list(map(str, manifests)))}. Name one."
        )
    return read_file(manifests[0]) if manifests else None


def read_file(manifest: Path) -> list[Utterance]:
    rows = read_table(manifest, ("path", "text"), _NAMES)
    if not rows:
        raise SpeechleakError(
            f"{manifest} needs a header with the columns path,speaker,text, and a row a recording."
        )
    folder, first = manifest.parent, next(iter(rows.values()))["path"]
    if (folder / "clips" / first).is_file() and not (folder / first).is_file():  # As in Common Voice.
        folder /= "clips"
    utterances: dict[str, Utterance] = {}
    for line, row in rows.items():
        try:
            utterance = _utterance(folder, row)
            if utterances.setdefault(utterance.id, utterance) is not utterance:
                raise SpeechleakError(f"'{utterance.id}' is listed twice.")
        except SpeechleakError as error:
            raise SpeechleakError(f"{manifest}, line {line}: {error}") from error
    return list(utterances.values())


def _utterance(folder: Path, row: Row) -> Utterance:
    if not row.get("speaker"):
        raise SpeechleakError("The speaker is unknown. Name every speaker in a column 'speaker'.")
    if not row["path"]:
        raise SpeechleakError("The path is empty.")
    split = row.get("split", "").lower()
    if split not in _SPLITS:
        raise unknown("split", split, set(filter(None, _SPLITS.values())))
    start_s, end_s = span(row.get("start", ""), row.get("end", ""))
    # Without a start, a duration only describes the file.
    if row.get("start") and row.get("duration") and end_s is None:
        end_s = start_s + _seconds(row["duration"])
        span(str(start_s), str(end_s))
    written = Path(row["path"].replace("\\", "/"))
    name = written.relative_to(folder) if written.is_relative_to(folder) else written
    attributes = {
        column: value
        for column, value in row.items()
        if value and (column not in _NAMES or column in _EXPORTED)
    }
    return Utterance(
        folder / written,
        name.as_posix(),
        row["speaker"],
        row["text"],
        _SPLITS[split],
        start_s,
        end_s,
        attributes,
        key=row.get("id", ""),
    )


def span(start: str, end: str) -> tuple[float, float | None]:
    """Seconds, with a decimal point or comma. Either may be left empty."""
    start_s, end_s = _seconds(start or "0"), _seconds(end or "inf")
    if not 0 <= start_s < end_s:
        raise SpeechleakError(f"start '{start}' must be at least 0 and before end '{end}'.")
    return start_s, None if math.isinf(end_s) else end_s


def _seconds(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise SpeechleakError(f"'{text}' is not a number of seconds.") from None

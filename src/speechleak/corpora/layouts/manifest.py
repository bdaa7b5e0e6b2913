"""A table with the columns `path,speaker,text`, and optionally `split,start,end` and attributes."""

import math
from pathlib import Path

from speechleak.base.errors import SpeechleakError, some, unknown
from speechleak.base.tables import Row, read_table
from speechleak.corpora.corpus import Utterance

_COLUMNS = {"path", "speaker", "text", "split", "start", "end"}
_SPLITS = {
    "": "", "train": "train", "training": "train", "test": "test", "testing": "test", "eval": "test",
    "validation": "validation", "valid": "validation", "val": "validation", "dev": "validation",
}  # fmt: skip


def read(folder: Path, files: list[Path]) -> list[Utterance] | None:
    """The manifest that lies in the folder, or in the one folder that an archive put around it."""
    tables = [
        path for path in files if path.suffix.lower() in {".csv", ".tsv"} and folder in path.parents[:2]
    ]
    manifests = [path for path in tables if read_table(path, ("path", "text")) is not None]
    if len(manifests) > 1:
        raise SpeechleakError(
            f"{folder} holds several manifests: {some(list(map(str, manifests)))}. Name one."
        )
    return read_file(manifests[0]) if manifests else None


def read_file(manifest: Path) -> list[Utterance]:
    rows = read_table(manifest, ("path", "text"))
    if not rows:
        raise SpeechleakError(
            f"{manifest} needs a header with the columns path,speaker,text, and a row a recording."
        )
    utterances: dict[str, Utterance] = {}
    for line, row in rows.items():
        try:
            utterance = _utterance(manifest.parent, row)
            if utterances.setdefault(utterance.id, utterance) is not utterance:
                raise SpeechleakError(f"'{utterance.id}' is listed twice.")
        except SpeechleakError as error:
            raise SpeechleakError(f"{manifest}, line {line}: {error}") from error
    return list(utterances.values())


def _utterance(folder: Path, row: Row) -> Utterance:
    if not row.get("speaker"):
        raise SpeechleakError("The speaker is unknown. Name every speaker in a column 'speaker'.")
    for column in ("path", "text"):
        if not row[column]:
            raise SpeechleakError(f"The {column} is empty.")
    split = row.get("split", "").lower()
    if split not in _SPLITS:
        raise unknown("split", split, set(filter(None, _SPLITS.values())))
    start_s, end_s = span(row.get("start", ""), row.get("end", ""))
    written = Path(row["path"].replace("\\", "/"))
    name = written.relative_to(folder) if written.is_relative_to(folder) else written
    attributes = {column: value for column, value in row.items() if column not in _COLUMNS and value}
    return Utterance(
        folder / written,
        name.as_posix(),
        row["speaker"],
        row["text"],
        _SPLITS[split],
        start_s,
        end_s,
        attributes,
    )


def span(start: str, end: str) -> tuple[float, float | None]:
    """Seconds, with a decimal point or comma. Either may be left empty."""
    try:
        start_s, end_s = float(start.replace(",", ".") or 0), float(end.replace(",", ".") or math.inf)
    except ValueError:
        raise SpeechleakError(f"start '{start}' and end '{end}' must be numbers of seconds.") from None
    if not 0 <= start_s < end_s:
        raise SpeechleakError(f"start '{start}' must be at least 0 and before end '{end}'.")
    return start_s, None if math.isinf(end_s) else end_s

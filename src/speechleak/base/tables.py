"""Tables as people and spreadsheets save them. Every cell is text: `007` and `NA` stay what they are."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import read_text, write_text

Row = dict[str, str]
Names = Mapping[str, Sequence[str]]
"""For each of our columns, the names that it goes by, the preferred first."""

PATH_NAMES = (
    "path",
    "audio_filepath",
    "file_name",
    "filename",
    "filepath",
    "file_path",
    "file",
    "audio_path",
    "audio",
    "wav",
    "wav_path",
    "wav_filename",
)
TEXT_NAMES = ("text", "sentence", "transcript", "transcription", "words", "wrd")
SPEAKER_NAMES = ("speaker", "speaker_id", "client_id", "spk", "spk_id", "spkid")
ID_NAMES = ("id", "utt", "utt_id", "uttid", "utterance_id", "utterance", "key")

_NO_NAMES: Names = {}
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_HEADER_WITHIN_ROWS = 10
csv.field_size_limit(2**30)  # One transcript may be a whole day's.
# A cell that starts with an apostrophe gets a second one, so that reading removes exactly what writing added.
_NEEDS_GUARD = re.compile(r"['=+\-@\t\r]")


def read_table(path: Path, columns: Collection[str], other_names: Names = _NO_NAMES) -> dict[int, Row] | None:
    """The rows by line number, or None if the file has no header with these columns. JSON Lines count too."""
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return _json_rows(path, text, columns, other_names)
    for delimiter in ",;\t|":
        # Tab-separated text has no quoting: a sentence may begin with a quotation mark that it never closes.
        reader = csv.reader(
            io.StringIO(text),
            delimiter=delimiter,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL,
        )
        rows = ([_unquoted(cell) for cell in cells] if delimiter == "\t" else cells for cells in reader)
        try:
            for cells in islice(rows, _HEADER_WITHIN_ROWS):
                written = [cell.strip().lower() for cell in cells]
                if set(columns) <= set(header := renamed(written, other_names)):
                    return _rows(path, header, written, ((reader.line_num, row) for row in rows))
        except csv.Error as error:
            raise SpeechleakError(f"{path}, line {reader.line_num}: {error}.") from error
    return None


def renamed(header: Sequence[str], other_names: Names) -> list[str]:
    """The header in our names. Of several columns that could stand for one, the first in our list does."""
    plain = [re.sub(r"[ -]", "_", name) for name in header]
    chosen = {
        next((each for each in names if each in plain), None): ours for ours, names in other_names.items()
    }
    # A column that bears one of our names without standing for it makes way.
    return [
        chosen.get(each) or (f"other {name}" if each in other_names else name)
        for each, name in zip(plain, header, strict=True)
    ]


def _unquoted(cell: str) -> str:
    """Spreadsheets and R quote cells even between tabs."""
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _json_rows(path: Path, text: str, columns: Collection[str], other_names: Names) -> dict[int, Row] | None:
    rows: dict[int, Row] = {}
    for line, written in enumerate(text.split("\n"), 1):
        if not written.strip():
            continue
        try:
            record = dict(json.loads(written, parse_int=str, parse_float=str))
        except (ValueError, TypeError) as error:
            if not rows:
                return None
            raise SpeechleakError(f"{path}, line {line} is no JSON object: {error}.") from error
        names = renamed([name.strip().lower() for name in record], other_names)
        if not rows and not set(columns) <= set(names):
            return None
        cells = {
            name: value.strip()
            for name, value in zip(names, record.values(), strict=True)
            if isinstance(value, str)
        }
        rows[line] = dict.fromkeys(columns, "") | cells
    return rows


def _rows(
    path: Path, header: list[str], written: list[str], lines: Iterable[tuple[int, list[str]]]
) -> dict[int, Row]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise SpeechleakError(f"{path} has two columns named '{name}'.")
    width = max(position for position, name in enumerate(header) if name) + 1
    rows = {}
    for line, raw in lines:
        cells = [cell.strip() for cell in raw]
        if not any(cells) or [cell.lower() for cell in cells] == written:
            continue
        if any(cells[width:]):
            raise SpeechleakError(
                f"{path}, line {line} has more cells than the header. Put quotes around text with a comma."
            )
        if any(cell.endswith("\n") and cell.count("\n") > 1 for cell in raw):
            raise SpeechleakError(f"{path} has a quotation mark that is still open at line {line}.")
        row = dict(zip(header, cells + [""] * width, strict=False))
        rows[line] = {name: _unguard(cell) for name, cell in row.items() if name}
    return rows


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _NEEDS_GUARD.match(value) else value
    if value is None or value != value:
        return ""
    return f"{value + 0:.6g}" if isinstance(value, float) else str(value)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell[1:]) else cell

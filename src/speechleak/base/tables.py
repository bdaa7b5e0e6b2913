"""Tables as people and spreadsheets save them. Every cell is text: `007` and `NA` stay what they are."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import read_text, write_text

Row = dict[str, str]

_HEADER_WITHIN_ROWS = 10
# A cell that starts with an apostrophe gets a second one, so that reading removes exactly what writing added.
_NEEDS_GUARD = re.compile(r"['=+\-@\t\r]")


def read_table(path: Path, columns: Collection[str]) -> dict[int, Row] | None:
    """The rows by line number, or None if the file has no header with these columns."""
    text = read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            for _, cells in zip(range(_HEADER_WITHIN_ROWS), reader, strict=False):
                header = [cell.strip().lower() for cell in cells]
                if set(columns) <= set(header):
                    return _rows(path, header, ((reader.line_num, row) for row in reader))
        except csv.Error as error:
            raise SpeechleakError(f"{path}, line {reader.line_num}: {error}.") from error
    return None


def _rows(path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]]) -> dict[int, Row]:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise SpeechleakError(f"{path} has two columns named '{name}'.")
    width = max(position for position, name in enumerate(header) if name) + 1
    rows = {}
    for line, raw in lines:
        cells = [cell.strip() for cell in raw]
        if not any(cells) or [cell.lower() for cell in cells] == header:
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

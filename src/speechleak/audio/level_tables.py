"""Frames as CSV, as sensors write their levels: a time column, then one column a band."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from speechleak.audio.releases import Array, Features, Release, values
from speechleak.base.errors import BadAudioError
from speechleak.base.storage import read_text

SUFFIXES = (".csv", ".tsv")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d\d:\d\d")
_TIME_HEADING = re.compile(r"(t|time|timestamp|datetime|epoch|seconds)([ _(\[].*)?", re.IGNORECASE)
_LONGEST_STEP_S = 10


def write_levels(path: Path, pieces: Iterator[Release], bands: Sequence[str] = ()) -> None:
    """Times are in seconds. Several channels stand side by side."""
    first, count = next(pieces), 0
    shape = values(first).shape[1:]
    names = list(bands) or [f"value {number + 1}" for number in range(shape[-1])]
    if len(shape) > 1:
        names = [f"channel {channel + 1} {name}" for channel in range(shape[0]) for name in names]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(["time", *names]) + "\n")
        for frames in map(values, itertools.chain([first], pieces)):
            times = (count + np.arange(len(frames))) / first.rate_hz
            np.savetxt(
                file,
                np.column_stack([times, frames.reshape(len(frames), -1)]),
                ["%.10g", *["%.9g"] * len(names)],
                ",",
            )
            count += len(frames)


def read_levels(path: Path) -> Features:
    """Columns of words are passed over. A level of -inf becomes the file's lowest."""
    heading, rows = _heading_and_rows(path)
    named = (place for place, name in enumerate(heading) if _TIME_HEADING.fullmatch(name))
    time = next(named, 0)
    columns = [place for place in range(len(heading)) if place != time]
    bands = [place for place in columns if any(_NUMBER.match(cells[place]) for cells in rows.values())]
    if not bands:
        raise BadAudioError(path, "has no rows of a time and levels")
    for line, cells in rows.items():
        if _moment(cells[time]) is None or not all(_NUMBER.fullmatch(cells[place]) for place in bands):
            raise BadAudioError(path, f"has a cell that is not a number in line {line}")
    levels = np.array([[_moment(cells[place]) for place in bands] for cells in rows.values()], np.float32)
    levels[np.isneginf(levels)] = levels[np.isfinite(levels)].min(initial=0)
    return Features(levels, _rate_hz(path, np.array([_moment(cells[time]) for cells in rows.values()])))


def _heading_and_rows(path: Path) -> tuple[list[str], dict[int, list[str]]]:
    """The rows by line number, all as wide as the heading. A file without one gets an empty heading."""
    text = read_text(path).replace("−", "-")
    # From the last row, which is surely no title. A comma may be a decimal one.
    last = text.rstrip(",;\t \r\n").rpartition("\n")[2]
    delimiter = next((sign for sign in ";\t" if sign in last), ",")
    lines = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1)
    rows = {line: [cell.strip() for cell in cells] for line, cells in lines if "".join(cells).strip()}
    widths = {line: max(place for place, cell in enumerate(cells, 1) if cell) for line, cells in rows.items()}
    width = max(widths.values(), default=0)
    heading: list[str] = []
    # Titles are narrower than the heading. After it, only a row without numbers, as of units, is no data.
    for line, cells in list(rows.items()):
        starts_data = _moment(cells[0]) is not None and not any(map(_TIME_HEADING.fullmatch, cells))
        if starts_data or (heading and any(map(_NUMBER.match, cells))):
            break
        heading = heading or (cells if widths[line] == width else [])
        del rows[line]
    filled = {line: [*cells, *[""] * width][:width] for line, cells in rows.items()}
    return heading[:width] or [""] * width, filled


def _moment(cell: str) -> float | None:
    """A number, a time of day, or a date and time by ISO 8601."""
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", "."))
    try:
        return datetime.fromisoformat(f"2000-01-01T{cell:0>8}" if _CLOCK.match(cell) else cell).timestamp()
    except ValueError:
        return None


def _rate_hz(path: Path, times: Array) -> float:
    if len(times) < 2:
        return 1
    if not (np.diff(times) >= 0).all() or times[-1] == times[0]:
        raise BadAudioError(path, "needs a column of times that rise: the first, or one headed 'time'")
    step = (times[-1] - times[0]) / (len(times) - 1)
    # No sensor that is worth an audit waits ten seconds for a frame, so such times are milliseconds.
    return float(f"{(1000 if step >= _LONGEST_STEP_S else 1) / step:.5g}")

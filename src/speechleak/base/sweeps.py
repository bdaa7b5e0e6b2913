"""Specs that stand for several settings: lists such as `300/500`, and ranges such as `200..2000`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechleak.base.errors import SpeechleakError

MOST_SETTINGS = 10_000
_GRID, _SHOWN_EVERY = 17, 4
_UNSIGNED = r"(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_VALUE = rf"[-+]?{_UNSIGNED}(?: ?[a-z]{{1,3}})?"
_SWEEP = rf"({_VALUE}(?:\s*/\s*{_VALUE})+|{_VALUE}\s*(?:\.\.\.?|…)\s*{_VALUE})"
_BARE = re.compile(rf"(?<=[:=,-])\s*{_SWEEP}(?=\s*(?:[,+-]|$))", re.IGNORECASE)
_BRACED = re.compile(rf"\{{{_SWEEP}\}}", re.IGNORECASE)
# In a command or a path, a slash between numbers has meanings of its own.
_COMMAND_OR_PATH = re.compile(r"(?:^|\+)\s*(?:run[:,]|folder:|[^:]*\{(?:in|out)\})")
_END = re.compile(rf"([-+]?{_UNSIGNED}) ?([a-z]*)", re.IGNORECASE)
_NUMBER = re.compile(rf"(?<![\w.])(?:(?<=[:= ])-)?{_UNSIGNED}")


def expand_lists(spec: str) -> list[str]:
    """One spec for each combination of its lists' values. A range stays as it is."""
    lists = [match for match in _sweeps(spec) if "/" in match[1]]
    if math.prod(match[1].count("/") + 1 for match in lists) > MOST_SETTINGS:
        raise SpeechleakError(f"'{spec}' is over the limit of {MOST_SETTINGS} settings.")
    if not lists:
        return [spec]
    return [each for value in lists[0][1].split("/") for each in expand_lists(_with(lists[0], value.strip()))]


def is_range(spec: str) -> bool:
    return any(_sweeps(spec))


def grid_of(spec: str) -> list[str]:
    """A range's settings from end to end: evenly spaced or, if it is wide, in even ratios."""
    match, *more = _sweeps(spec)
    if more:
        raise SpeechleakError(f"'{spec}' has several ranges. Give one, and lists such as 1/2/4 for the rest.")
    ends = [_END.fullmatch(end.strip()) for end in re.split(r"\.\.\.?|…", match[1], maxsplit=1)]
    (first, unit), (last, other_unit) = (end.groups() for end in ends if end)
    low, high = sorted((float(first), float(last)))
    if unit.lower() != other_unit.lower() or not -math.inf < low < high < math.inf:
        raise SpeechleakError(f"'{spec}': a range needs two different numbers in one unit, as in 200..2000.")
    points = (np.geomspace if 0 < 3 * low <= high else np.linspace)(low, high, _GRID)
    whole = "." not in first + last and high - low > 1
    places = (-np.floor(np.log10(np.gradient(points)))).astype(int).clip(max=0 if whole else 12)
    inner = (round(point, digits) + 0 for point, digits in zip(points[1:-1], places[1:-1], strict=True))
    return [_with(match, f"{value:.12g}{unit}") for value in (low, *inner, high)]


def settings_of(spec: str) -> list[str]:
    """The five settings that show a range's curve, or else the spec itself."""
    return list(dict.fromkeys(grid_of(spec)[::_SHOWN_EVERY])) if is_range(spec) else [spec]


def _sweeps(spec: str) -> Iterator[re.Match[str]]:
    command = _COMMAND_OR_PATH.search(spec)
    bare = _BARE.finditer(spec, 0, command.start() if command else len(spec))
    yield from (match for match in bare if not Path(match[1][:200]).exists())
    yield from _BRACED.finditer(spec)


def _with(match: re.Match[str], value: str) -> str:
    return match.string[: match.start()] + value + match.string[match.end() :]


class Curve(NamedTuple):
    """Texts that differ in one number."""

    before: str
    after: str
    values: dict[str, float]
    """By text, in rising order."""


def curves_among(texts: Iterable[str]) -> list[Curve]:
    """Each text is on at most one, the longest that it could be on."""
    groups: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for text in texts:
        for number in _NUMBER.finditer(text):
            groups[text[: number.start()], text[number.end() :]][text] = float(number[0])
    curves: list[Curve] = []
    taken: set[str] = set()
    for around, values in sorted(groups.items(), key=lambda group: -len(group[1])):
        if len(free := sorted(values.keys() - taken, key=lambda text: (values[text], text))) > 1:
            curves.append(Curve(*around, {text: values[text] for text in free}))
            taken.update(free)
    return curves

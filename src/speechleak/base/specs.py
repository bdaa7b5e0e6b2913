"""The grammar `name:value,option=value` that obfuscations, attackers and modalities share."""

import math
import re
from collections.abc import Iterable
from dataclasses import MISSING, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from speechleak.base.errors import SpeechleakError, unknown

# A field's name ends in its unit, and a value may be typed in any unit of that kind.
_UNITS = {"ms": {"": 1, "ms": 1, "s": 1000}, "hz": {"": 1, "hz": 1, "khz": 1000}, "db": {"": 1, "db": 1}}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)")


def split(spec: str) -> tuple[str, list[str]]:
    """`"shred:100, scope=word"` is `("shred", ["100", "scope=word"])`."""
    name, *rest = re.split(r"[:,]", spec, maxsplit=1)
    return name.strip(), [item.strip() for part in rest for item in part.split(",") if item.strip()]


def options(items: Iterable[str]) -> dict[str, str]:
    """Items as a mapping; the one without a name has the key `""`."""
    given: dict[str, str] = {}
    for item in items:
        key, _, value = item.partition("=") if "=" in item else ("", "", item)
        if key.strip() in given:
            raise SpeechleakError(
                f"'{key.strip()}' is given twice."
                if key
                else f"'{item}' has no name. Give one value, with a decimal point, then name=value."
            )
        given[key.strip()] = value.strip()
    return given


def quantity(text: str, unit: str = "") -> float:
    """The number in `text`, converted to `unit`."""
    factors = _UNITS.get(unit, {"": 1})
    match = _QUANTITY.fullmatch(text.strip().lower())
    if not match or not math.isfinite(float(match[1])):
        raise SpeechleakError(f"'{text}' is not a number.")
    if match[2] not in factors:
        raise unknown("unit", match[2], filter(None, factors))
    return round(float(match[1]) * factors[match[2]], 9)


def build[Settings](kind: type[Settings], items: Iterable[str]) -> Settings:
    """Fill a dataclass from a spec's items. The unnamed value goes to the first field."""
    by_option = {_option_name(field.name): field for field in fields(kind)}  # type: ignore[arg-type]
    types = get_type_hints(kind)
    values = {}
    for key, text in options(items).items():
        option = key.lower() or next(iter(by_option), text)
        if option not in by_option:
            raise unknown("option", option, by_option)
        name = by_option[option].name
        if name in values:
            raise SpeechleakError(f"'{option}' is given twice.")
        values[name] = _convert(text, name, types[name])
    for option, field in by_option.items():
        if field.name not in values and field.default is MISSING:
            raise SpeechleakError(f"It needs a value for '{option}'.")
    return kind(**values)


def describe(name: str, settings: Any, *, full: bool = False) -> str:
    """The spec that builds `settings`, without options at their default unless `full`."""
    spec = name
    for position, field in enumerate(fields(settings)):
        value = getattr(settings, field.name)
        text = f"{value:.12g}" if isinstance(value, float) else str(value)
        if position == 0 and not field.kw_only:
            spec += f":{text}"
        elif (full and text) or value != field.default:
            separator = ":" if position == 0 and field.default is MISSING else ","
            spec += f"{separator}{_option_name(field.name)}={text}"
    return spec


def _unit(field_name: str) -> str:
    ending = field_name.rpartition("_")[2]
    return ending if ending in _UNITS else ""


def _option_name(field_name: str) -> str:
    return field_name.removesuffix(f"_{_unit(field_name)}")


def _convert(text: str, field_name: str, annotation: Any) -> object:
    words = [
        word
        for part in (annotation, *get_args(annotation))
        if get_origin(part) is Literal
        for word in get_args(part)
    ]
    if annotation is str:
        return text
    if text.lower() in words:
        return text.lower()
    if words and (get_origin(annotation) is Literal or text.isalpha()):
        raise unknown(_option_name(field_name), text, words)
    number = quantity(text, _unit(field_name))
    if annotation is int and not number.is_integer():
        raise SpeechleakError(f"'{text}' is not a whole number.")
    return int(number) if annotation is int else number

"""A user's own function or class, named as `module:name`."""

import ast
import importlib
import importlib.util
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechleak.base import specs
from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest, file_stamp, visible_files

_REFERENCE = re.compile(r"\s*([^\W\d][\w.]*?)(?:\.py)?\s*:\s*([^\W\d]\w*)\s*(?:,(.*))?", re.DOTALL)
_imported_sources: dict[str, str] = {}


@dataclass(frozen=True)
class Plugin:
    """Holds names only, so describing a plug-in never runs it, and any worker can import it."""

    module: str
    name: str
    options: tuple[tuple[str, str], ...]
    folder: Path

    @classmethod
    def parse(cls, spec: str) -> Plugin | None:
        match = _REFERENCE.fullmatch(spec)
        if not match:
            return None
        given = specs.options(filter(None, (match[3] or "").split(",")))
        if "" in given:
            raise SpeechleakError(f"Give '{given['']}' a name, as in name={given['']}.")
        return cls(match[1], match[2], tuple(sorted(given.items())), Path.cwd())

    def __str__(self) -> str:
        return ",".join([f"{self.module}:{self.name}", *(f"{key}={value}" for key, value in self.options)])

    @property
    def arguments(self) -> dict[str, Any]:
        return {key: _literal(value) for key, value in self.options}

    def load(self) -> Any:
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        try:
            module = importlib.import_module(self.module)
        except Exception as error:
            raise SpeechleakError(
                f"Cannot import '{self.module}' from {self.folder} or an installed package: {error!r}."
            ) from error
        if not hasattr(module, self.name):
            raise unknown(f"name in {self.module}", self.name, (n for n in vars(module) if n[0] != "_"))
        return getattr(module, self.name)

    def fingerprint(self) -> str:
        """Covers its source, the modules and libraries that it imports, and any file named in its options."""
        self.load()
        source = fingerprint([mark for _, mark in sorted(_sources(self.module, {}, own=True).items())])
        if _imported_sources.setdefault(str(sys.modules[self.module].__file__), source) != source:
            raise SpeechleakError(f"'{self.module}' has changed since it was imported. Restart Python.")
        files = [self.folder / value for _, value in self.options if (self.folder / value).is_file()]
        return fingerprint(str(self), source, [file_digest(path) for path in files])


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text.capitalize() if text in {"true", "false"} else text)
    except ValueError, SyntaxError:
        return text


def _sources(module: str, found: dict[Path, object], *, own: bool = False) -> dict[Path, object]:
    """The files of a module's package and, in turn, of what they import, with marks of their state."""
    top = module.partition(".")[0]
    spec = importlib.util.find_spec(top) if top not in {"speechleak", "__main__"} else None
    if top == "__main__" and (script := getattr(sys.modules[top], "__file__", None)):
        files = [Path(script)]
    elif spec is None:
        return found
    else:
        folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
        places = folders or ([Path(spec.origin)] if spec.has_location and spec.origin else [])
        libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
        libraries += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
        if not own and any(place.is_relative_to(library) for place in places for library in libraries):
            # Too large to read each time, but installing one anew always changes this stamp.
            found.update({place: file_stamp(Path(spec.origin or place)) for place in places})
            return found
        files = [path for folder in folders for path in visible_files(folder)] if folders else places
    for path in {path for path in files if path.suffix == ".py"} - found.keys():
        found[path] = file_digest(path)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    _sources(alias.name, found)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                _sources(node.module, found)
    return found

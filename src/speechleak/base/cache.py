"""The user's cache. It holds clean speech, so only its owner may read it."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from speechleak.base.errors import SpeechleakError, unknown
from speechleak.base.seeds import fingerprint
from speechleak.base.storage import file_digest, visible_files, write_text

SECTIONS = {
    "downloads": "public corpora",
    "audio": "decoded recordings, and their converted voices",
    "speech": "words that the synthesiser spoke",
    "features": "what slow obfuscations made of the trials",
    "models": "trained attackers and interrupted training",
    "jobs": "finished jobs",
}
_PACKAGE = Path(__file__).parent.parent


def root() -> Path:
    return Path(os.environ.get("SPEECHLEAK_CACHE") or user_cache_path("speechleak")).expanduser().absolute()


def section(name: str) -> Path:
    folder = root() / name
    root().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def entry(section_name: str, name: str) -> Iterator[Path]:
    """Yield an entry's path while no other process may work on it. The lock dies with its process."""
    folder = section(section_name)
    with FileLock(folder / f".{name}.lock"):
        yield folder / name


def decided(key: str, decide: Callable[[], Any]) -> Any:
    """What a model's training settles beside its weights, as plain values. Without a key nothing is kept."""
    if not key:
        return decide()
    with entry("models", f"{key}.json") as path:
        if not path.exists():
            write_text(path, json.dumps(decide()))
        return json.loads(path.read_bytes())


def size_bytes(name: str) -> int:
    return sum(path.stat().st_size for path in (root() / name).rglob("*") if path.is_file())


def clear(names: list[str]) -> int:
    """Returns the bytes freed."""
    for name in set(names) - set(SECTIONS):
        raise unknown("part of the cache", name, SECTIONS)
    if "jobs" in names:  # A job that is done anew must not meet the old releases.
        names = list({*names, "features"})
    if linked := [root() / name for name in names if (root() / name).is_symlink()]:
        raise SpeechleakError(
            f"Nothing was cleared: {linked[0]} is a link, and the folder behind it may hold other files. "
            "Empty that yourself, and name the other parts."
        )
    freed = sum(map(size_bytes, names))
    for name in names:
        if (root() / name).exists():
            shutil.rmtree(root() / name)
    return freed


@cache
def code_fingerprint(*layers: str) -> str:
    """Part of every key, so that an upgrade or an edit never meets entries made by other code."""
    files = (path for layer in layers for path in visible_files(_PACKAGE / layer))
    return fingerprint([file_digest(path) for path in files if path.suffix != ".pyc"])

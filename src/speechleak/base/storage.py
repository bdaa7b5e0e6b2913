"""Files and folders as the product reads and writes them."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speechleak.base.errors import SpeechleakError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write, which becomes `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise SpeechleakError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SpeechleakError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from error
    except OSError as error:
        raise SpeechleakError(f"Cannot read {path}: {error.strerror}.") from error


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[object, ...]:
    """Changes whenever the file does: a copy can keep the modification time, but not the change time."""
    try:
        status = path.stat()
    except OSError:
        return (str(path),)
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def visible_files(folder: Path) -> list[Path]:
    """Every file below the folder, sorted, without what operating systems and archivers leave beside them."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        folders[:] = [name for name in folders if _is_visible(name) and not _loops(here / name)]
        files += [here / name for name in names if _is_visible(name)]
    return sorted(files, key=str)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in {"__macosx", "thumbs.db", "desktop.ini"}


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())

"""Downloading one large file, which goes on where it broke off."""

import gzip
import zlib
from pathlib import Path

import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from speechleak.base.errors import SpeechleakError
from speechleak.base.storage import file_digest

_FRUITLESS_ATTEMPTS = 2
_TIMEOUT_S = 60


def transfer(name: str, url: str, sha256: str | None, target: Path) -> None:
    """`target` appears only once it is whole: by its sum or, if none is known, by gzip's own."""
    partial, version = (target.with_name(target.name + ending) for ending in (".partial", ".version"))
    partial.touch()
    fruitless, furthest = 0, partial.stat().st_size
    while True:
        try:
            _append(name, url, partial, version, resumes_unversioned=bool(sha256))
            if not (problem := _why_wrong(partial, sha256)):
                break
            partial.write_bytes(b"")
            raise OSError(problem)
        except OSError as error:
            fruitless += partial.stat().st_size <= furthest
            furthest = max(furthest, arrived := partial.stat().st_size)
            if fruitless >= _FRUITLESS_ATTEMPTS:
                if not arrived:
                    partial.unlink()
                    version.unlink(missing_ok=True)
                raise SpeechleakError(
                    f"Cannot fetch {name} from {url}: {error}\nTry "
                    f"again{', which goes on where it broke off' * bool(arrived)}; "
                    "or download and unpack it yourself and name its folder."
                ) from error
    partial.replace(target)
    version.unlink(missing_ok=True)


def _why_wrong(archive: Path, sha256: str | None) -> str | None:
    if sha256:
        return None if (found := file_digest(archive)) == sha256 else f"its SHA256 is {found}, not {sha256}"
    try:
        with gzip.open(archive) as stream:
            while stream.read(2**20):
                pass
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        return f"it is damaged ({error})"
    return None


def _append(name: str, url: str, partial: Path, version: Path, *, resumes_unversioned: bool) -> None:
    """Without a sum, only the server's version of the file shows that two parts belong together."""
    have, known = partial.stat().st_size, version.read_text("utf-8") if version.exists() else ""
    headers = {"Accept-Encoding": "identity"}
    if have and (known or resumes_unversioned):
        headers |= {"Range": f"bytes={have}-"} | ({"If-Range": known} if known else {})
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_S) as response:
        if response.status_code == requests.codes.range_not_satisfiable:  # All of it is here already.
            return
        response.raise_for_status()
        have *= response.status_code == requests.codes.partial_content
        tag = response.headers.get("ETag", "W/")
        version.write_text(
            response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag, "utf-8"
        )
        length = response.headers.get("Content-Length")
        columns = (f"Downloading {name}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
        with (
            Progress(*columns, console=Console(stderr=True), transient=True) as bar,
            partial.open("ab" if have else "wb") as file,
        ):
            task = bar.add_task(name, total=have + int(length) if length else None, completed=have)
            for data in response.iter_content(2**14):
                file.write(data)
                bar.advance(task, len(data))

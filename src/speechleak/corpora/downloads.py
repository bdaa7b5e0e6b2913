"""Public corpora by name, fetched once into the user's cache."""

import shutil
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from speechleak.base import cache
from speechleak.base.errors import SpeechleakError, unknown


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str | None
    gigabytes: float
    hours: float
    """Of the speech that a default audit uses; for estimates only."""
    read_speech: bool = False


def _librispeech(subset: str, sha256: str, gigabytes: float, hours: float) -> dict[str, Download]:
    url = f"https://www.openslr.org/resources/12/{subset}.tar.gz"
    return {f"librispeech/{subset}": Download(url, sha256, gigabytes, hours, read_speech=True)}


_FSDD = "https://github.com/Jakobovski/free-spoken-digit-dataset"
DOWNLOADS = {
    "audiomnist": Download(
        "https://github.com/soerenab/AudioMNIST/archive/refs/heads/master.tar.gz", None, 1.0, 5.4
    ),
    "fsdd": Download(f"{_FSDD}/archive/26eb9aaf76e81b692f806f9140c2d2777410d7a1.tar.gz", None, 0.02, 0.4),
    "speech-commands": Download(
        "http://download.tensorflow.org/data/speech_commands_v0.01.tar.gz",
        "743935421bb51cccdb6bdd152e04c5c70274e935c82119ad7faeec31780d811d",
        1.5,
        6.6,
    ),
    "speech-commands-v2": Download(
        "http://download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
        "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
        2.4,
        10.8,
    ),
    **_librispeech(
        "test-clean", "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23", 0.35, 5.4
    ),
    **_librispeech(
        "dev-clean", "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3", 0.34, 5.4
    ),
    **_librispeech(
        "train-clean-100", "d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2", 6.4, 100
    ),
    **_librispeech(
        "train-clean-360", "146a56496217e96c14334a160df97fffedd6e0a04e66b9c5af0d40be3c792ecf", 23, 360
    ),
}


def is_fetched(name: str) -> bool:
    return (cache.root() / "downloads" / _folder_name(name)).is_dir()


def fetch(name: str) -> Path:
    """The corpus's folder. It appears only once the archive is whole, checked and unpacked."""
    if name not in DOWNLOADS:
        raise unknown("corpus", name, DOWNLOADS)
    download = DOWNLOADS[name]
    with cache.entry("downloads", _folder_name(name)) as folder:
        if folder.is_dir():
            return folder
        archive, scratch = (
            folder.with_name(f"{folder.name}{ending}") for ending in (".tar.gz", ".unpacking")
        )
        shutil.rmtree(scratch, ignore_errors=True)
        _check_space(name, archive)
        if not archive.exists():
            from speechleak.corpora.transfer import transfer  # Its libraries are slow to import.

            transfer(name, download.url, download.sha256, archive)
        try:
            with tarfile.open(archive) as packed:
                packed.extractall(scratch, filter="data")
            scratch.rename(folder)
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            shutil.rmtree(scratch, ignore_errors=True)
            raise SpeechleakError(
                f"Cannot unpack {name}: {error}. The archive is kept in {archive}."
            ) from error
        archive.unlink()
        return folder


def _folder_name(name: str) -> str:
    return name.replace("/", "-")


def _check_space(name: str, archive: Path) -> None:
    download = DOWNLOADS[name]
    arrived = sum(path.stat().st_size for path in archive.parent.glob(f"{archive.name}*"))
    # Read speech is FLAC, which does not grow when unpacked. The others are WAV.
    needed = download.gigabytes * 1e9 * (2.1 if download.read_speech else 2.8) - arrived
    if (free := shutil.disk_usage(archive.parent).free) < needed:
        raise SpeechleakError(
            f"{name} needs about {needed / 1e9:.1f} GB to download and unpack, but {archive.parent} has "
            f"{free / 1e9:.1f} GB free. Make room, or set SPEECHLEAK_CACHE to a folder on another disk."
        )

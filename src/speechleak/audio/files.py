"""Decoder recordings, and writing releases."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import soundfile

from speechleak.audio.npz import read_npz, write_npz
from speechleak.audio.opus import with_exact_positions
from speechleak.audio.releases import (
    Features,
    Release,
    Waveform,
    join,
    mixed_down,
    mono,
    values,
    with_values,
)
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.storage import replacing, visible_files

_CONTAINERS = {
    ".wav": "WAV", ".wave": "WAV", ".bwf": "WAV", ".rf64": "RF64", ".w64": "W64", ".flac": "FLAC",
    ".aif": "AIFF", ".aiff": "AIFF", ".au": "AU", ".caf": "CAF", ".sph": "NIST", ".nist": "NIST",
    ".ogg": "OGG", ".oga": "OGG", ".opus": "OGG", ".mp3": "MP3",
}  # fmt: skip
_LOSSY = {"OGG", "MP3"}
# Counted as recordings, so that they are named as unreadable and never passed over.
_UNREADABLE = {".m4a", ".aac", ".mp4", ".wma", ".amr", ".3gp", ".webm", ".mka", ".mov"}
_BITS = {"PCM_24": 24, "PCM_32": 32, "FLOAT": 32, "DOUBLE": 32}
CHUNK = 2**17
"""Samples read, and filtered, at a time."""
# libsndfile reads what is there of a cut file, and says so only in its log.
_SHORTFALL = re.compile(r"^\s*(?:data|SSND|riff)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_END = re.compile(r"lacks an end-of-stream|Junk after the last page|from 'ds64' chunk of [1-9]")
_UNKNOWN_LENGTH = 0x7FFF0000  # What a recorder writes into a header that it cannot come back to.


def is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _CONTAINERS or suffix in _UNREADABLE


def recordings_in(folder: Path) -> list[Path]:
    return list(filter(is_recording, visible_files(folder)))


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        is_ogg = _CONTAINERS.get(path.suffix.lower()) == "OGG" and path.is_file()
        with (
            with_exact_positions(path) if is_ogg else nullcontext(path) as source,
            soundfile.SoundFile(source) as file,
        ):
            if _is_cut_short(path, file):
                raise BadAudioError(path, "is truncated")
            if not file.frames:
                raise BadAudioError(path, "is empty")
            yield file
    except soundfile.LibsndfileError as error:
        raise BadAudioError(path, _why_unreadable(path, error.error_string)) from error


def _is_cut_short(path: Path, file: soundfile.SoundFile) -> bool:
    if file.format == "NIST":
        with path.open("rb") as raw:
            stated = re.search(rb"sample_count -i (\d+)", raw.read(1024))
        return bool(stated and int(stated[1]) > file.frames * file.channels)
    sizes = _SHORTFALL.search(file.extra_info)
    return bool(
        _NO_END.search(file.extra_info) or (sizes and int(sizes[2]) + 1 < int(sizes[1]) < _UNKNOWN_LENGTH)
    )


def _why_unreadable(path: Path, reason: str) -> str:
    if not path.is_file():
        return "does not exist"
    if not path.stat().st_size:
        return "is empty"
    if path.suffix.lower() in _UNREADABLE:
        return "is in a format that cannot be read; convert it to WAV or FLAC, for instance with ffmpeg"
    return f"is damaged, truncated or not audio ({reason.rstrip('.')})"


def seconds_of(path: Path) -> float:
    with _opened(path) as file:
        return file.frames / file.samplerate


def read_chunks(path: Path, start_s: float = 0, end_s: float | None = None) -> Iterator[Waveform]:
    """The recording, or a span of it, a chunk at a time and with all its channels."""
    with _opened(path) as file:
        start = round(start_s * file.samplerate)
        end = file.frames if end_s is None else round(end_s * file.samplerate)
        if start >= file.frames or end > file.frames + file.samplerate // 10:
            raise BadAudioError(path, f"ends at {file.frames / file.samplerate:g} s, before the span does")
        if start:
            file.seek(start)
        left = min(end, file.frames) - start
        while left > 0 and len(samples := file.read(min(left, CHUNK), "float32")):
            if not np.isfinite(samples).all():
                raise BadAudioError(path, "holds samples that are not numbers (NaN or infinity)")
            left -= len(samples)
            yield Waveform(samples, file.samplerate, _BITS.get(file.subtype, 16))
        # An MP3's stated length is an estimate.
        if left > (file.frames // 10 if file.format == "MP3" else 0):
            raise BadAudioError(path, "is truncated")


def read_mono(
    path: Path, start_s: float = 0, end_s: float | None = None, channel: int | None = None
) -> Waveform:
    """The channels' mean, or the one numbered `channel`, counting from 1."""
    chunks = list(read_chunks(path, start_s, end_s))
    if not chunks:
        raise BadAudioError(path, "is empty")
    waveform = join(chunks)
    if channel is None or waveform.samples.ndim == 1:
        return with_values(waveform, mono(waveform.samples))
    if channel > waveform.samples.shape[1]:
        raise BadAudioError(path, f"has no channel {channel}")
    return with_values(waveform, waveform.samples[:, channel - 1].copy())


def release_suffix(release: Release, preferred: str) -> str:
    """Frames need `.npz`. Audio keeps its container, unless a codec would alter the release."""
    if isinstance(release, Features):
        return ".npz"
    return preferred if _CONTAINERS.get(preferred.lower(), "MP3") not in _LOSSY else ".wav"


def write_release(path: Path, pieces: Iterable[Release], spec: str = "none") -> None:
    """Write pieces as they come. The file has no tags, and appears only once it is whole."""
    remaining = iter(pieces)
    first = next(remaining)
    suffix = release_suffix(first, path.suffix)
    if suffix.lower() != path.suffix.lower():
        kind = "frames, not audio" if isinstance(first, Features) else "audio, which needs a lossless file"
        raise SpeechleakError(f"The release of {spec} is {kind}. Write it to {path.with_suffix(suffix)}.")
    with replacing(path) as draft:
        if isinstance(first, Features):
            write_npz(draft, itertools.chain([first], remaining), spec)
        else:
            try:
                _write_samples(draft, first, remaining)
            except soundfile.LibsndfileError as error:
                raise OSError(f"{error.error_string.rstrip('.')} (is the disk full?)") from error


def _write_samples(path: Path, first: Waveform, rest: Iterator[Release]) -> None:
    container = _CONTAINERS[path.suffix.lower()]
    subtype = {24: "PCM_24", 32: "FLOAT"}.get(round(first.bits), "PCM_16")
    if not soundfile.check_format(container, subtype):
        subtype = "PCM_24"
    channels = first.samples.shape[1] if first.samples.ndim > 1 else 1
    with soundfile.SoundFile(path, "w", first.rate_hz, channels, subtype, format=container) as file:
        for piece in itertools.chain([first], rest):
            file.write(values(piece))
            if container == "WAV" and path.stat().st_size >= 2**32:
                raise SpeechleakError("A WAV file holds at most 4 GB. Write the release as .flac or .rf64.")


def read_release(path: Path | str) -> Release:
    """A release as `speechleak obfuscate` wrote it. Audio is mixed down to one channel."""
    return mixed_down(read_whole(Path(path)))


def read_whole(path: Path) -> Release:
    """With all its channels. Audio may be empty, as a method may release nothing."""
    if path.suffix.lower() == ".npz":
        return read_npz(path)
    try:
        return join(read_chunks(path))
    except BadAudioError as error:
        if error.problem != "is empty" or not path.stat().st_size:
            raise
        return Waveform(np.zeros(0, np.float32), soundfile.info(path).samplerate)

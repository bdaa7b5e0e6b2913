"""Any recording as samples. What cannot be read to its end is an error, never a shorter recording.

FFmpeg reads everything but a WAV or FLAC file with a true header. libsndfile reads those several times
as fast, and FFmpeg's parser loses its place in about one valid FLAC file in two thousand.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from speechleak.audio import ffmpeg
from speechleak.audio.releases import CHUNK, Waveform
from speechleak.audio.riff import end_of_samples
from speechleak.base.errors import BadAudioError

_BITS = {"PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "FLOAT": 32, "DOUBLE": 32}
_FLAC_START = b"fLaC\0\0\0\x22"
_UNKNOWN_LENGTH = 2**36


def read_chunks(path: Path) -> Iterator[Waveform]:
    """The recording a chunk at a time, with all its channels. One without samples gives one empty chunk."""
    if not path.is_file():
        raise BadAudioError(path, "does not exist")
    if not path.stat().st_size:
        raise BadAudioError(path, "is empty")
    try:
        with path.open("rb") as file:
            end, as_stated = end_of_samples(path, file) or (None, _is_one_flac(file))
        plain = _opened(path) if as_stated else None
        for chunk in _plain_chunks(path, plain) if plain is not None else ffmpeg.decode(path, end):
            if chunk.bits == 32 and not np.isfinite(chunk.samples).all():
                raise BadAudioError(path, "holds samples that are not numbers (NaN or infinity)")
            yield chunk
    except soundfile.LibsndfileError as error:
        raise BadAudioError(path, f"is damaged or truncated ({error.error_string.rstrip('.')})") from error
    except OSError as error:
        raise BadAudioError(path, f"cannot be read ({error.strerror})") from error


def _is_one_flac(file: BinaryIO) -> bool:
    """libsndfile would stop after the first of several that were joined."""
    file.seek(0)
    if file.read(4) != b"fLaC":
        return False
    before = b""
    while data := file.read(2**20):
        if _FLAC_START in before + data:
            return False
        before = data[-len(_FLAC_START) :]
    return True


def libsndfile_name(path: Path) -> str | bytes:
    """As text, a name that is not UTF-8 would be refused."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


def _opened(path: Path) -> soundfile.SoundFile | None:
    with suppress(soundfile.LibsndfileError):
        sound = soundfile.SoundFile(libsndfile_name(path))
        if sound.subtype in _BITS and 0 < sound.frames < _UNKNOWN_LENGTH:
            return sound
        sound.close()
    return None


def _plain_chunks(path: Path, sound: soundfile.SoundFile) -> Iterator[Waveform]:
    with sound:
        for start in range(0, sound.frames, CHUNK):
            if len(samples := sound.read(CHUNK, "float32")) < min(CHUNK, sound.frames - start):
                raise BadAudioError(path, "is truncated")
            yield Waveform(samples, sound.samplerate, _BITS[sound.subtype])

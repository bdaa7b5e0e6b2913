"""Releases as `.npz` files: one array of values, and the release's other fields beside it."""

import itertools
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import numpy as np

from speechleak.audio.releases import Features, Release, Spectrogram, Waveform, values
from speechleak.base.errors import BadAudioError

FORMAT = 1


def write_npz(path: Path, pieces: Iterator[Release], spec: str) -> None:
    first = next(pieces)
    name = "power" if isinstance(first, Spectrogram) else fields(first)[0].name
    # An array's header states its length, so the values wait on disk until that is known.
    with tempfile.TemporaryFile(dir=path.parent) as spool, zipfile.ZipFile(path, "w") as archive:
        count = 0
        for piece in itertools.chain([first], pieces):
            spool.write(values(piece).tobytes())
            count += len(values(piece))
        header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(values(first)))
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(
                member, header | {"shape": (count, *values(first).shape[1:])}
            )
            spool.seek(0)
            shutil.copyfileobj(spool, member)
        settings = {field.name: getattr(first, field.name) for field in fields(first)[1:]}
        for key, value in (settings | {"obfuscation": spec, "format": FORMAT}).items():
            with archive.open(f"{key}.npy", "w") as member:
                np.save(member, np.array(value))


def read_npz(path: Path) -> Release:
    try:
        with np.load(path, allow_pickle=False) as stored:
            if stored.get("format", FORMAT) > FORMAT:
                raise BadAudioError(path, "was written by a later speechleak; please upgrade")
            rate_hz = float(stored["rate_hz"].item())
            if "samples" in stored:
                return Waveform(stored["samples"], round(rate_hz), float(stored.get("bits", 16)))
            if "power" in stored:
                return Spectrogram(stored["power"], rate_hz, float(stored.get("memory", 0)))
            return Features(stored["frames"], rate_hz)
    except BadAudioError:
        raise
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise BadAudioError(
            path, f"is not a release with 'frames' or 'power', and 'rate_hz' ({error})"
        ) from error

"""Obfuscating for real use: the output must differ from the input, and no key is kept."""

import hashlib
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from speechleak.audio.files import is_recording, read_chunks, release_suffix, write_release
from speechleak.audio.releases import MOST_CHANNELS, Release, Waveform, join, values
from speechleak.base.errors import BadAudioError, SpeechleakError
from speechleak.base.seeds import rng_for
from speechleak.base.storage import visible_files
from speechleak.obfuscations.function import as_float
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.pipeline import Obfuscation

_KEYED_SAMPLES = 2**14


def obfuscate(
    spec: str, samples: ArrayLike, rate: int, *, seed: int | None = None, name: str = ""
) -> Release:
    """The release of audio given as samples, or samples × channels.

    Without a seed, shuffles are keyed from the operating system's entropy. With one, they also depend on
    the audio and on `name`, for which the command uses the file's name.
    """
    audio = np.asarray(samples)
    if (
        audio.dtype.kind not in "if"
        or audio.ndim not in (1, 2)
        or not audio.size
        or not np.isfinite(audio).all()
    ):
        raise SpeechleakError(
            "The audio must be a non-empty array of finite numbers: samples, or samples × channels."
        )
    if audio[0].size > MOST_CHANNELS:
        raise SpeechleakError(
            f"An array of shape {audio.shape} has too many channels. Give samples × channels."
        )
    if rate <= 0 or rate != int(rate):
        raise SpeechleakError(f"The rate must be a positive whole number of hertz, not {rate}.")
    return join(_protect(Obfuscation.parse(spec), iter([Waveform(as_float(audio), int(rate))]), seed, name))


def obfuscate_files(
    spec: str, source: Path, target: Path, seed: int | None = None
) -> tuple[list[Path], list[Path]]:
    """Obfuscate a file or a folder tree. Returns the files written, and those left out as not audio."""
    obfuscation = Obfuscation.parse(spec)
    check_apart(source, target)
    if source.is_file():
        into_folder = target.is_dir() or not target.suffix
        if into_folder:
            check_apart(source, target / source.name)
        written = _write(
            obfuscation,
            source,
            target / source.name if into_folder else target,
            source.name,
            seed,
            into_folder,
        )
        return [written], []
    files = visible_files(source)
    recordings = list(filter(is_recording, files))
    if not recordings:
        raise SpeechleakError(f"There are no recordings in {source}.")
    done: list[Path] = []
    problems = []
    taken = {path.resolve() for path in recordings}
    for path in recordings:
        name = path.relative_to(source)
        try:
            done.append(_write(obfuscation, path, target / name, name.as_posix(), seed, True, taken))
        except SpeechleakError as error:
            problems.append(f"  {error}")
    if problems:
        raise SpeechleakError(
            f"Wrote {len(done)} of {len(recordings)} files. Nothing was written for:\n" + "\n".join(problems)
        )
    return done, [path for path in files if not is_recording(path)]


def check_apart(source: Path, target: Path) -> None:
    if not source.exists():
        raise SpeechleakError(f"There is no file or folder {source}.")
    inner, outer = sorted((source.resolve(), target.resolve()), key=lambda path: -len(path.parts))
    if (target.exists() and target.samefile(source)) or (source.is_dir() and inner.is_relative_to(outer)):
        raise SpeechleakError(
            f"{target} overlaps the input {source}, which is never overwritten. Write elsewhere."
        )


def _write(
    obfuscation: Obfuscation,
    source: Path,
    target: Path,
    name: str,
    seed: int | None,
    choose_suffix: bool,
    taken: set[Path] | None = None,
) -> Path:
    taken = {source.resolve()} if taken is None else taken
    try:
        pieces = _protect(obfuscation, read_chunks(source), seed, name)
        first = next(pieces)
        if choose_suffix:
            target = target.with_suffix(release_suffix(first, target.suffix))
        if target.resolve() in taken:
            raise SpeechleakError(f"Its release would overwrite {target}. Rename one of them.")
        write_release(target, itertools.chain([first], pieces), obfuscation.describe(full=True))
    except BadAudioError:
        raise
    except SpeechleakError as error:
        raise SpeechleakError(f"{source}: {error}") from error
    taken.add(target.resolve())
    return target


def _protect(
    obfuscation: Obfuscation, chunks: Iterator[Waveform], seed: int | None, name: str
) -> Iterator[Release]:
    first = next(chunks)

    def make_rng() -> np.random.Generator:
        if seed is None:
            return np.random.default_rng()
        return rng_for(seed, name, hashlib.sha256(first.samples[:_KEYED_SAMPLES].tobytes()).hexdigest())

    source, context = itertools.chain([first], chunks), Context(make_rng, name=name, must_change=True)
    if not obfuscation.methods or any(method.always_changes for method in obfuscation.methods):
        return obfuscation.stream(source, context)
    return _refusing_a_copy(obfuscation, source, context)


def _refusing_a_copy(
    obfuscation: Obfuscation, chunks: Iterator[Release], context: Context
) -> Iterator[Release]:
    checksums = {"before": 0, "after": 0}

    def summed(side: str, pieces: Iterator[Release]) -> Iterator[Release]:
        for piece in pieces:
            checksums[side] = zlib.crc32(np.ascontiguousarray(values(piece)).data, checksums[side])
            yield piece

    yield from summed("after", obfuscation.stream(summed("before", chunks), context))
    if checksums["before"] == checksums["after"]:
        raise SpeechleakError(f"{obfuscation} leaves this audio as it is, so nothing is hidden.")

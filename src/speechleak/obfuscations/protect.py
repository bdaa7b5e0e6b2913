"""Obfuscating for real use: the output must differ from the input, and no key is kept."""

import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from speechleak.audio.decoding import read_chunks
from speechleak.audio.files import is_recording
from speechleak.audio.levels import QUIETEST_PEAK, as_samples, gain_into_range, peak
from speechleak.audio.releases import Release, Waveform, join
from speechleak.audio.writing import release_suffix, write_release
from speechleak.base.errors import BadAudioError, SpeechleakError, listing
from speechleak.base.seeds import rng_for
from speechleak.base.storage import visible_files
from speechleak.obfuscations.as_audited import as_audited
from speechleak.obfuscations.method import Context
from speechleak.obfuscations.pipeline import Obfuscation

_KEYED_SAMPLES = 2**14
_HIGHEST_FLOAT = 100


def obfuscate(
    spec: str, samples: ArrayLike, rate: int, *, seed: int | None = None, name: str = ""
) -> Release:
    """The release of audio given as samples, or samples × channels.

    Without a seed, shuffles are keyed from the operating system's entropy. With one, they also depend on
    the audio and on `name`, for which the command uses the file's name.
    """
    obfuscation, audio = _parsed(spec), as_samples(samples, rate)
    highest = peak(audio) if obfuscation.needs_range else 1
    if highest > _HIGHEST_FLOAT:
        raise SpeechleakError(
            f"Floating-point audio lies within ±1, but this reaches {highest:g}. Divide 16-bit values by "
            "32768."
        )
    return join(
        _protect(obfuscation, iter([Waveform(audio, int(rate))]), gain_into_range(highest), seed, name)
    )


def _parsed(spec: str) -> Obfuscation:
    obfuscation = Obfuscation.parse(spec)
    if not obfuscation.methods:
        raise SpeechleakError("'none' is an audit's clean control. It hides nothing, so nothing is released.")
    return obfuscation


def obfuscate_files(
    spec: str, source: Path, target: Path, seed: int | None = None
) -> tuple[list[Path], list[Path]]:
    """Obfuscate a file or a folder tree. Returns the files written, and those left out as not audio."""
    obfuscation = _parsed(spec)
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
            problems.append(str(error))
    if problems:
        raise SpeechleakError(
            f"Wrote {len(done)} of {len(recordings)} files. Nothing was written for:\n{listing(problems)}"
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
        gain = gain_into_range(_peak_of(source)) if obfuscation.needs_range else 1
        pieces = _protect(obfuscation, read_chunks(source), gain, seed, name)
        first = next(pieces)
        if choose_suffix:
            target = target.with_suffix(release_suffix(first, target.suffix))
        if target.resolve() in taken:
            raise SpeechleakError(f"Its release would overwrite {target}. Rename one of them.")
        write_release(
            target,
            itertools.chain([first], pieces),
            obfuscation.describe(full=True),
            obfuscation.methods[-1].bands_named,
        )
    except BadAudioError:
        raise
    except SpeechleakError as error:
        raise SpeechleakError(f"{source}: {error}") from error
    taken.add(target.resolve())
    return target


def _peak_of(source: Path) -> float:
    """Audio of a fixed width cannot pass 1, so of that only enough is read to know that it is not faint."""
    highest = 0.0
    for chunk in read_chunks(source):
        highest = max(highest, peak(chunk.samples))
        if chunk.bits < 32 and highest >= QUIETEST_PEAK:
            return min(highest, 1)
    return highest


def _protect(
    obfuscation: Obfuscation, chunks: Iterator[Waveform], gain: float, seed: int | None, name: str
) -> Iterator[Release]:
    first = next(chunks)
    if not len(first.samples):
        raise SpeechleakError("It is empty.")

    def make_rng() -> np.random.Generator:
        if seed is None:
            return np.random.default_rng()
        return rng_for(seed, name, hashlib.sha256(first.samples[:_KEYED_SAMPLES].tobytes()).hexdigest())

    return as_audited(
        obfuscation, itertools.chain([first], chunks), gain, Context(make_rng, name=name, must_change=True)
    )

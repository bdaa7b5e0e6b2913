"""Writing releases."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import soundfile

from speechleak.audio.decoding import libsndfile_name, read_chunks
from speechleak.audio.level_tables import write_levels
from speechleak.audio.levels import SLIGHT_OVERSHOOT, peak
from speechleak.audio.npz import write_npz
from speechleak.audio.releases import Features, Release, Waveform, values
from speechleak.base.errors import BadAudioError, SpeechleakError, notify
from speechleak.base.storage import replacing

_LOSSLESS = {
    ".wav": "WAV", ".wave": "WAV", ".bwf": "WAV", ".rf64": "RF64", ".w64": "W64", ".flac": "FLAC",
    ".aif": "AIFF", ".aiff": "AIFF", ".au": "AU", ".caf": "CAF", ".sph": "NIST", ".nist": "NIST",
}  # fmt: skip
_FAINTEST_IN_24_BITS = 2**-18


def release_suffix(release: Release, preferred: str) -> str:
    """Frames need `.npz` or `.csv`. Audio keeps its container, unless a codec would alter the release."""
    if isinstance(release, Features):
        return preferred if preferred.lower() == ".csv" else ".npz"
    return preferred if preferred.lower() in _LOSSLESS else ".wav"


def write_release(
    path: Path, pieces: Iterable[Release], spec: str = "none", bands: Sequence[str] = ()
) -> None:
    """Write pieces as they come. The file has no tags, and appears only once it is whole."""
    remaining = iter(pieces)
    first = next(remaining)
    suffix = release_suffix(first, path.suffix)
    if suffix.lower() != path.suffix.lower():
        kind = "frames, not audio" if isinstance(first, Features) else "audio, which needs a lossless file"
        raise SpeechleakError(f"The release of {spec} is {kind}. Write it to {path.with_suffix(suffix)}.")
    with replacing(path) as draft:
        if path.suffix.lower() == ".csv":
            write_levels(draft, itertools.chain([first], remaining), bands)
            return
        if isinstance(first, Features):
            write_npz(draft, itertools.chain([first], remaining), spec)
            return
        try:
            count = _write_samples(draft, first, remaining)
        except soundfile.LibsndfileError as error:
            raise OSError(f"{error.error_string.rstrip('.')} (is the disk full?)") from error
        if path.suffix.lower() == ".flac" and _readable_samples(draft) != count:
            raise OSError("its end could not be written (is the disk full?)")


def _write_samples(path: Path, first: Waveform, rest: Iterator[Release]) -> int:
    container = _LOSSLESS[path.suffix.lower()]
    highest = peak(first.samples)
    subtype = "FLOAT" if highest > 1 else {24: "PCM_24", 32: "FLOAT"}.get(round(first.bits), "PCM_16")
    if not soundfile.check_format(container, subtype):
        subtype = "PCM_24"
        if first.bits == 32 and (highest > SLIGHT_OVERSHOOT or 0 < highest < _FAINTEST_IN_24_BITS):
            raise SpeechleakError(
                f"The release reaches {highest:.3g} times full scale, which {container} cannot hold. Write "
                "it to a .wav file."
            )
    channels, count = first.samples[0].size, 0
    with soundfile.SoundFile(
        libsndfile_name(path), "w", round(first.rate_hz), channels, subtype, format=container
    ) as file:
        for samples in map(values, itertools.chain([first], rest)):
            if subtype != "FLOAT" and peak(samples) > 1:
                notify("Some samples beyond full scale were clipped.")
            file.write(samples)
            count += len(samples)
            if container == "WAV" and path.stat().st_size >= 2**32:
                raise SpeechleakError("A WAV file holds at most 4 GB. Write the release as .flac or .rf64.")
    return count


def _readable_samples(path: Path) -> int | None:
    """libsndfile does not report a FLAC's last frames that it failed to write."""
    try:
        return sum(len(chunk.samples) for chunk in read_chunks(path))
    except BadAudioError:
        return None

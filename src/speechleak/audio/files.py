"""Reading recordings and releases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from speechleak.audio import level_tables
from speechleak.audio.decoding import read_chunks
from speechleak.audio.npz import read_npz
from speechleak.audio.releases import Release, Waveform, join, mixed_down, with_values
from speechleak.base.errors import BadAudioError
from speechleak.base.storage import visible_files

_SUFFIXES = {
    ".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph",
    ".nist", ".wv", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".mp4", ".wma", ".amr", ".3gp", ".webm",
    ".mka", ".mov",
}  # fmt: skip
_OVERHANG_S = 0.1  # Manifests round their times.

Span = tuple[float, float | None]
"""A start and an end in seconds. None is the end of the recording."""


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def holds_frames(path: Path) -> bool:
    return path.suffix.lower() in (".npz", *level_tables.SUFFIXES)


def recordings_in(folder: Path) -> list[Path]:
    return list(filter(is_recording, visible_files(folder)))


def seconds_of(path: Path) -> float:
    """Counted, since a header may be wrong."""
    return sum(chunk.seconds for chunk in read_chunks(path))


def read_spans(
    path: Path, spans: Sequence[Span], longest_s: float = 1e9
) -> Iterator[Waveform | BadAudioError]:
    """Each span, cut at `longest_s`, or what is wrong with it. The spans are in order of their start.

    All are read in one pass. Seeking would be quicker for one span, but is often not exact.
    """
    chunks, failure = read_chunks(path), None
    held: list[Waveform] = []
    first = last = 0  # The held samples' places in the recording.
    for start_s, end_s in spans:
        stop_s = min(start_s + longest_s, end_s or 1e9)
        try:
            while (
                not failure
                and (not held or last < stop_s * held[0].rate_hz)
                and (chunk := next(chunks, None))
            ):
                held.append(chunk)
                last += len(chunk.samples)
                while len(held) > 1 and first + len(held[0].samples) <= int(start_s * chunk.rate_hz):
                    first += len(held.pop(0).samples)
        except BadAudioError as error:
            failure = error
        if failure:
            yield failure
            continue
        held = [whole := join(held)]
        start, stop = round(start_s * whole.rate_hz), round(stop_s * whole.rate_hz)
        if not last:
            yield BadAudioError(path, "is empty")
        elif start >= last or (end_s and stop_s > last / whole.rate_hz + _OVERHANG_S):
            yield BadAudioError(path, f"ends at {last / whole.rate_hz:g} s, before the span does")
        else:
            held, first = [with_values(whole, whole.samples[start - first :])], start
            yield with_values(whole, held[0].samples[: stop - start])


def read_span(path: Path, span: Span = (0, None), longest_s: float = 1e9) -> Waveform:
    (found,) = read_spans(path, [span], longest_s)
    if isinstance(found, BadAudioError):
        raise found
    return found


def read_release(path: Path | str) -> Release:
    """A release as `speechleak obfuscate` wrote it. Audio is mixed down to one channel."""
    path = Path(path)
    return mixed_down(read_whole(path) if holds_frames(path) else read_span(path))


def read_whole(path: Path) -> Release:
    """With all its channels. Audio may be empty, as a method may release nothing."""
    if path.suffix.lower() in level_tables.SUFFIXES:
        return level_tables.read_levels(path)
    return read_npz(path) if holds_frames(path) else join(read_chunks(path))

"""Decoding any format by FFmpeg's libraries, and noticing where a file ends early."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from speechleak.audio.releases import CHUNK, Array, Waveform
from speechleak.audio.resampling import resampled
from speechleak.base.errors import BadAudioError

if TYPE_CHECKING:
    import av

# No playlists, which would make the decoder open other files or addresses.
_FORMATS = "wav,w64,aiff,au,caf,flac,nistsphere,ogg,mp3,aac,mov,matroska,asf,amr,wv"
_PLAIN_WAV = {"ignore_length": "1", "max_size": str(2 * CHUNK), "probesize": "32"}
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_LOSSY_SLACK_S = 0.15
_LONGEST_OGG_PAGE = 65_307


def decode(path: Path, wav_end: int | None) -> Iterator[Waveform]:
    """`wav_end` is where a WAV file's samples end, whatever its header says."""
    import av  # Slow to import, and most corpora do not need it.

    # With its protocol spelled out, so that no part of a file's name is taken for one.
    address = f"subfile,,start,0,end,{wav_end},,:" * bool(wav_end) + f"file:{path.absolute()}"
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file,subfile"} | (
        _PLAIN_WAV if wav_end else {}
    )
    try:
        with av.open(address, container_options=options) as container:
            yield from _at_recorded_rate(
                path, container, _decoded(path, container, checks_length=not wav_end)
            )
    except av.FFmpegError as error:
        raise BadAudioError(path, f"is damaged, truncated or not audio ({error.strerror})") from error


def _track(path: Path, container: Any) -> av.AudioStream:
    tracks = [stream for stream in container.streams.audio if stream.codec_context]
    if len(tracks) != 1:
        raise BadAudioError(
            path,
            f"holds {len(tracks)} audio tracks; save the one that is meant"
            if tracks
            else "holds no audio that can be decoded",
        )
    return tracks[0]


def _decoded(path: Path, container: Any, checks_length: bool) -> Iterator[Waveform]:
    track = _track(path, container)
    codec = track.codec_context
    codec.options, codec.thread_count = {"err_detect": "crccheck+explode"} if codec.name == "flac" else {}, 1
    bits = (
        32
        if codec.name.startswith(("pcm_f", "pcm_s32"))
        else 24
        if codec.format and codec.format.name.startswith("s32")
        else 16
    )
    frames = _frames(path, container, track, checks_length)
    first = next(frames, None)
    if first is None:
        yield Waveform(np.zeros(0, np.float32), codec.sample_rate, bits)
        return
    waiting: list[av.AudioFrame] = []
    count = given = 0
    for frame in itertools.chain([first], frames):
        if (frame.sample_rate, frame.layout.nb_channels) != (first.sample_rate, first.layout.nb_channels):
            raise BadAudioError(path, f"changes its rate or channels at {count / first.sample_rate:.1f} s")
        if count - given >= CHUNK:
            yield Waveform(_as_floats(waiting), first.sample_rate, bits)
            waiting, given = [], count
        waiting.append(frame)
        count += frame.samples
    if checks_length and _ends_early(path, container, track, count / first.sample_rate):
        raise BadAudioError(
            path, f"is truncated or has a gap: only {count / first.sample_rate:.1f} s can be read"
        )
    yield Waveform(_as_floats(waiting), first.sample_rate, bits)


def _frames(
    path: Path, container: Any, track: av.AudioStream, checks_length: bool
) -> Iterator[av.AudioFrame]:
    import av

    for packet in container.demux(track):
        if packet.is_corrupt and checks_length:
            raise BadAudioError(path, "is truncated")
        try:
            yield from packet.decode()
        except av.FFmpegError as error:
            if bytes(packet).startswith((b"ID3", b"TAG", b"APETAGEX")):  # Between MP3 files that were joined.
                continue
            if track.codec_context.name == "shorten":
                raise BadAudioError(
                    path, "is compressed by shorten, and cannot be decoded; try sph2pipe"
                ) from error
            raise


def _as_floats(frames: list[Any]) -> Array:
    """Samples, or samples × channels."""
    channels, sample_format = frames[0].layout.nb_channels, frames[0].format
    dtype, planes = (
        np.dtype(_SAMPLE_TYPES[sample_format.packed.name]),
        channels if sample_format.is_planar else 1,
    )
    by_plane = [
        np.concatenate(
            [
                np.frombuffer(frame.planes[plane], dtype, frame.samples * channels // planes)
                for frame in frames
            ]
        )
        for plane in range(planes)
    ]
    raw = np.column_stack(by_plane) if planes > 1 else by_plane[0]
    samples = raw.astype(np.float32, copy=False).reshape((-1, channels) if channels > 1 else -1)
    if dtype.kind != "f":
        samples *= np.float32(2.0 ** (1 - 8 * dtype.itemsize))
        return samples - 1 if dtype.kind == "u" else samples
    return samples


def _ends_early(path: Path, container: Any, track: av.AudioStream, seconds: float) -> bool:
    """Decoders give what there is of a cut file, without a word."""
    name, codec = container.format.name, track.codec_context
    if name == "ogg" and not _has_last_ogg_page(path):
        return True
    if track.duration and track.time_base:
        stated_s = float(track.duration * track.time_base)
    else:  # A film may outlast its sound.
        stated_s = (container.duration or 0) / 1e6 * (len(container.streams) == 1)
    # Without a header these formats' lengths are only estimated, from the size of the file.
    if name in ("aac", "amr") or (
        name == "mp3" and stated_s * (codec.bit_rate or 0) / 8 < 1.01 * path.stat().st_size
    ):
        return False
    exact = codec.name.startswith("pcm") or codec.name in ("flac", "shorten")
    return seconds < stated_s - (0.002 if exact else _LOSSY_SLACK_S)


def _has_last_ogg_page(path: Path) -> bool:
    """RFC 3533, section 6: it has a flag, and its header gives its size."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    return len(page) > 22 and bool(page[0] & 4) and len(page) >= 22 + page[21] + sum(page[22 : 22 + page[21]])


def _at_recorded_rate(path: Path, container: Any, chunks: Iterator[Waveform]) -> Iterator[Waveform]:
    """Opus always decodes at 48 kHz, and keeps the recording's own rate in its header (RFC 7845)."""
    header = _track(path, container).codec_context.extradata or b""
    rate_hz = int.from_bytes(header[12:16], "little") if header.startswith(b"OpusHead") else 0
    return resampled(chunks, rate_hz) if 8000 <= rate_hz < 48_000 else chunks

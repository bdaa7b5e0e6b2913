"""Ogg Opus as ffmpeg writes it.

Its pages' sample positions can stray a little from what the packets hold. Players do not mind, but
libsndfile then refuses the rest of the file.
"""

import io
import struct
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

from speechleak.base.storage import file_stamp

_HEADER = struct.Struct("<4sBBqIIIB")  # RFC 3533, section 6.
_FIRST_PAGE, _LAST_PAGE = 2, 4
_HEADER_PACKETS = 2
# Samples at 48 kHz in a frame of each configuration: RFC 6716, section 3.1.
_FRAME_SAMPLES = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def with_exact_positions(path: Path) -> AbstractContextManager[Path | io.FileIO]:
    """The file with each position recounted from its packets, or its path if it needs no mending."""
    headers = _mended_headers(path, file_stamp(path))
    return _Mended(path, headers) if headers else nullcontext(path)


class _Mended(io.FileIO):
    """Lays other headers over what is read, so that a long recording is never held in memory."""

    def __init__(self, path: Path, headers: list[tuple[int, bytes]]) -> None:
        super().__init__(path)
        self._headers = headers

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer)
        first, last = (
            bisect_left(self._headers, (place,)) for place in (start - _HEADER.size, start + count)
        )
        for place, header in self._headers[first:last]:
            low, high = max(place, start), min(place + len(header), start + count)
            buffer[low - start : high - start] = header[low - place : high - place]
        return count


@lru_cache(maxsize=4)  # A long recording is opened again for each of its spans.
def _mended_headers(path: Path, _stamp: object) -> list[tuple[int, bytes]]:
    """Each with its place in the file."""
    headers = []
    total = packets = 0
    packet_begins = True
    for start, header, sizes, body in _pages(path):
        magic, version, flags, position, *stream, _, segments = _HEADER.unpack(header)
        if (start and flags & _FIRST_PAGE) or not (start or body.startswith(b"OpusHead")):
            return []  # Another codec, or several streams, which are libsndfile's to judge.
        finished, offset = total, 0
        for size in sizes:
            if packet_begins and size and packets >= _HEADER_PACKETS:
                code = body[offset] & 3
                frames = body[offset + (size > 1)] & 63 if code == 3 else 1 + (code > 0)
                total += frames * _FRAME_SAMPLES[body[offset] >> 3]
            offset, packet_begins = offset + size, size < 255
            if packet_begins:
                packets, finished = packets + 1, total
        # The last page may end early, to trim the encoder's padding.
        exact = min(position, finished) if flags & _LAST_PAGE else finished
        if position not in (-1, exact):
            mended = _HEADER.pack(magic, version, flags, exact, *stream, 0, segments)
            headers.append((start, mended[:22] + _checksum(mended + sizes + body) + mended[26:]))
    return headers


def _pages(path: Path) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Each whole page's place, header, segment sizes and body."""
    with path.open("rb") as file:
        start = 0
        while len(header := file.read(_HEADER.size)) == _HEADER.size and header.startswith(b"OggS"):
            sizes = file.read(header[-1])
            body = file.read(sum(sizes))
            if len(sizes) < header[-1] or len(body) < sum(sizes):
                return
            yield start, header, sizes, body
            start = file.tell()


def _checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and without its two inversions."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_MIRRORED)

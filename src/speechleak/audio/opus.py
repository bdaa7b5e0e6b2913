"""Ogg Opus as ffmpeg writes it.

Its pages' sample positions can stray a little from what the packets hold. Players do not mind, but
libsndfile then refuses the rest of the file.
"""

import io
import struct
import zlib
from pathlib import Path

_HEADER = struct.Struct("<4sBBqIIIB")  # RFC 3533, section 6.
_FIRST_PAGE, _LAST_PAGE = 2, 4
_HEADER_PACKETS = 2
# Samples at 48 kHz in a frame of each configuration: RFC 6716, section 3.1.
_FRAME_SAMPLES = [480, 960, 1920, 2880] * 3 + [480, 960] * 2 + [120, 240, 480, 960] * 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def with_exact_positions(path: Path) -> Path | io.BytesIO:
    """The file with each position recounted from its packets, or the file itself if it needs no mending."""
    data = bytearray(path.read_bytes())
    if data[28:36] != b"OpusHead":
        return path
    start = total = packets = 0
    packet_begins, mended = True, False
    while data[start : start + 4] == b"OggS" and start + _HEADER.size <= len(data):
        _, _, flags, position, *_, segments = _HEADER.unpack_from(data, start)
        if start and flags & _FIRST_PAGE:
            return path  # Several streams, which are libsndfile's to judge.
        end, finished = start + _HEADER.size + segments, total
        for size in data[start + _HEADER.size : end]:
            if packet_begins and size and packets >= _HEADER_PACKETS and end + size <= len(data):
                code = data[end] & 3
                total += _FRAME_SAMPLES[data[end] >> 3] * (
                    data[end + (size > 1)] & 63 if code == 3 else 1 + (code > 0)
                )
            end, packet_begins = end + size, size < 255
            if packet_begins:
                packets, finished = packets + 1, total
        # The last page may end early, to trim the encoder's padding.
        exact = min(position, finished) if flags & _LAST_PAGE else finished
        if position not in (-1, exact) and end <= len(data):
            struct.pack_into("<q", data, start + 6, exact)
            data[start + 22 : start + 26] = bytes(4)
            data[start + 22 : start + 26] = _checksum(data[start:end])
            mended = True
        start = end
    return io.BytesIO(data) if mended else path


def _checksum(page: bytearray) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and without its two inversions."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_MIRRORED)

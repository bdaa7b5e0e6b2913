"""Where the samples of a WAV file end.

A recorder that loses power, or writes to a pipe, leaves a header with no size or an old one. A decoder then
stops early, or takes the tags after the samples for more samples.
"""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from speechleak.base.errors import BadAudioError

_CHUNK = struct.Struct("<4sI")
_UNKNOWN_SIZE = 0x7FFF0000  # What a recorder writes into a header that it cannot come back to, or more.
_MOST_TAG_BYTES = 2**20
_CHUNK_START = re.compile(rb"(?=[\w ]{4}...\0)", re.DOTALL)
# Tags that are known even if they are cut off, or are no RIFF chunks.
_KNOWN_TAG = re.compile(
    rb"(?:guan|wamd|LIST|bext|iXML|_PMX|[iI][dD]3 )..\0\0"
    rb"|ID3[\2-\4]\0[\0\x10\x40\x80]\0|APETAGEX|TAG.{125}\Z",
    re.DOTALL,
)


def end_of_samples(path: Path, file: BinaryIO) -> tuple[int, bool] | None:
    """In bytes from the start, and whether the header says so too. None if this is no WAV file."""
    header = file.read(12)
    if header[:4] not in (b"RIFF", b"RF64", b"BW64") or header[8:] != b"WAVE":
        return None
    file_size, block, long_size = os.fstat(file.fileno()).st_size, 1, 0
    while len(head := file.read(_CHUNK.size)) == _CHUNK.size:
        (name, size), start = _CHUNK.unpack(head), file.tell()
        if name == b"data":
            break
        body = file.read(16)
        if name == b"fmt ":
            block = max(1, int.from_bytes(body[12:14], "little"))
        elif name == b"ds64":
            long_size = int.from_bytes(body[8:], "little")
        file.seek(start + size + size % 2)
    else:
        return file_size, False
    stated_end = start + (long_size or size)
    if stated_end > file_size + 1:
        if long_size or size < _UNKNOWN_SIZE:
            raise BadAudioError(path, "is truncated: its header promises more samples than it holds")
        stated_end = start
    file.seek(stated_end)
    following = file.read(12).lstrip(b"\0")
    if following.startswith(b"RIFF"):
        raise BadAudioError(path, "holds several WAV files, one after another")
    if stated_end > start and _CHUNK_START.match(following) and _fits(following, file_size - stated_end):
        return stated_end, True
    searched_from = file.seek(max(min(stated_end, file_size), file_size - _MOST_TAG_BYTES))
    tail = file.read()
    if stated_end > start and searched_from == stated_end and not any(tail):  # Mere padding.
        return min(stated_end, file_size), True
    return start + (searched_from + _start_of_tags(tail) - start) // block * block, False


def _fits(chunk: bytes, room: int) -> bool:
    return bool(_CHUNK.size + _CHUNK.unpack_from(chunk)[1] <= room)


def _start_of_tags(tail: bytes) -> int:
    """The first place from which chunks lead exactly to the end, or to a known tag."""
    known = _KNOWN_TAG.search(tail)
    leads_to_end = {len(tail), known.start() if known else len(tail)}
    for place in reversed([match.start() for match in _CHUNK_START.finditer(tail)]):
        size = _CHUNK.unpack_from(tail, place)[1]
        if not leads_to_end.isdisjoint(place + _CHUNK.size + size + padding for padding in (0, size % 2)):
            leads_to_end.add(place)
    return min(leads_to_end)

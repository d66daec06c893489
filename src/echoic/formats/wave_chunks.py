"""Where a WAV file's samples really lie. libsndfile believes the header, and says nothing if it is wrong."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from echoic.formats.file_view import after_tags, before_tags, read_at

MOST_CHUNKS, LONGEST_TAIL = 1000, 4_000_000
PLACEHOLDER = 0x7FFF0000
"""Recorders that cannot go back to the header write 0 or a size at least this large."""
TRAILERS = re.compile(rb"LIST|[iI][dD]3 |guan|bext|iXML|axml|cue |smpl|wamd|JUNK|_PMX|ID3[\2-\4]\0")

Chunks = dict[bytes, tuple[int, int]]
"""Each one's start and size."""


class Wave(NamedTuple):
    start: int
    end: int
    """Of the samples."""
    is_as_stated: bool
    is_short: bool
    """Whether the header tells of sound that is not there."""
    chunks: Chunks


def survey(path: Path) -> Wave | None:
    head = read_at(path, 0, 12)
    if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    total, chunks = before_tags(path), _chunks(path, 12, 1 << 63)[0]
    if b"data" not in chunks:
        return None
    start, stated = chunks[b"data"]
    is_unknown = stated >= PLACEHOLDER
    if b"ds64" in chunks:
        stated = int.from_bytes(read_at(path, chunks[b"ds64"][0] + 8, 8), "little")
        is_unknown = stated >= 1 << 62
    end = start + stated
    if stated and end <= total:
        for following in (end + stated % 2, end):  # Not every writer pads.
            later, is_whole = _chunks(path, following, total)
            fits = any(kind[:3].isalpha() and at + size <= total for kind, (at, size) in later.items())
            if is_whole or fits or TRAILERS.match(read_at(path, following, 5)):
                return Wave(start, end, True, False, later | chunks)
    found, later = _trailer(path, start, total)
    counts_other_chunks = stated <= path.stat().st_size + 8
    return Wave(start, found, False, not (is_unknown or counts_other_chunks), later | chunks)


def _chunks(path: Path, position: int, total: int) -> tuple[Chunks, bool]:
    """Those from `position` to the samples or the end, and whether they lead to the end."""
    chunks: Chunks = {}
    for _ in range(MOST_CHUNKS):
        if total - position < 8:
            return chunks, position <= total + 1
        header = read_at(path, position, 9)
        header, position = (
            (header[1:], position + 1) if header[:1] == b"\0" and chunks else (header[:8], position)
        )
        if len(header) < 8 or not re.fullmatch(rb"[ -~]{4}", header[:4]):
            break
        kind, size = struct.unpack("<4sI", header)
        chunks[kind], position = (position + 8, size), position + 8 + size
        if kind == b"data":
            break
    return chunks, False


def _trailer(path: Path, start: int, total: int) -> tuple[int, Chunks]:
    """The earliest place from which chunks that are not sound lead to the end."""
    first = max(start, total - LONGEST_TAIL)
    for _, match in zip(
        range(MOST_CHUNKS), TRAILERS.finditer(read_at(path, first, total - first)), strict=False
    ):
        chunks, is_whole = _chunks(path, first + match.start(), total)
        if is_whole or after_tags(path, first + match.start()) == total:
            return first + match.start(), chunks
    return max(start, total), {}

"""Where a WAV file's samples really lie. libsndfile believes the header, and says nothing if it is wrong."""

import io
import struct
from pathlib import Path

from echoic.errors import InputError

MOST_CHUNKS = 1000
PLACEHOLDER = 0x7FFF0000
"""Recorders that cannot go back to the header write 0 or a size at least this large."""


def unstated_samples(path: Path) -> int | None:
    """The offset of the samples if they run on past the stated size: an unfinished header, or over 4 GB."""
    total = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(12)
        if (head[:4], head[8:]) != (b"RIFF", b"WAVE"):
            return None
        for _ in range(MOST_CHUNKS):
            if len(header := file.read(8)) < 8:
                return None
            kind, stated = struct.unpack("<4sI", header)
            start = file.tell()
            file.seek(stated + stated % 2, io.SEEK_CUR)
            if kind == b"data":
                break
        else:
            return None
        if stated > total - start:
            if stated < PLACEHOLDER:
                raise InputError(f"{path} is cut off: it holds {(total - start) / stated:.0%} of its samples")
            return start
        following = file.read(8)
    is_chunk = following[:3].isalnum() and following[:4].isascii()
    is_chunk = is_chunk and (
        following[:3] in (b"ID3", b"TAG") or int.from_bytes(following[4:], "little") <= total - start - stated
    )
    return start if len(following) == 8 and not is_chunk else None


class Tail(io.FileIO):
    """A file from some offset on."""

    def __init__(self, path: Path, offset: int) -> None:
        super().__init__(path)
        self._offset = offset
        self.seek(0)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return super().seek(position + self._offset * (whence == io.SEEK_SET), whence) - self._offset

    def tell(self) -> int:
        return super().tell() - self._offset

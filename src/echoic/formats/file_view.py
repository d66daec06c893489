"""Shows a decoder a part of a file, with a header that is put right."""

import io
from pathlib import Path

ID3_V1, APE_FOOTER, MOST_TAGS = 128, 32, 10


class FileView(io.FileIO):
    """The bytes from `start` to `end`. Those at `patch[0]` of the view read as `patch[1]`."""

    def __init__(
        self, path: Path, start: int, end: int, patch: tuple[int, bytes] = (0, b""), claimed: int = 0
    ) -> None:
        """With `claimed` it says that it is so long, and has a blank where a closing tag would be."""
        super().__init__(path)
        self._start, self._length, self._patch, self._claimed = start, end - start, patch, claimed
        self.seek(0)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        base = (0, self.tell(), self._claimed or self._length)[whence]
        return super().seek(max(0, self._start + base + position)) - self._start

    def tell(self) -> int:
        return super().tell() - self._start

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        target, position, (at, patch) = memoryview(buffer), self.tell(), self._patch
        if self._claimed and position == self._claimed - ID3_V1:
            target[:] = bytes(len(target))
            self.seek(len(target), io.SEEK_CUR)
            return len(target)
        count = super().readinto(target[: max(0, self._length - position)]) or 0
        if (first := max(position, at)) < (last := min(position + count, at + len(patch))):
            target[first - position : last - position] = patch[first - at : last - at]
        return count

    def unread(self, most: int) -> bytes:
        return self.read(max(0, min(most, self._length - self.tell())))


def read_at(path: Path, position: int, count: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, position))
        return file.read(count)


def after_tags(path: Path, start: int = 0) -> int:
    """Where any ID3 tags from `start` on end."""
    for _ in range(MOST_TAGS):
        if len(head := read_at(path, start, 10)) < 10 or not head.startswith(b"ID3"):
            break
        start += 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(head[6:])))
    return start


def before_tags(path: Path) -> int:
    """Where it ends, short of an APE and an ID3 tag."""
    end = path.stat().st_size
    end -= ID3_V1 * (end > ID3_V1 and read_at(path, end - ID3_V1, 3) == b"TAG")
    if (footer := read_at(path, end - APE_FOOTER, APE_FOOTER)).startswith(b"APETAGEX"):
        has_header = footer[23:24] >= b"\x80"
        end -= int.from_bytes(footer[12:16], "little") + APE_FOOTER * has_header
    return max(0, end)

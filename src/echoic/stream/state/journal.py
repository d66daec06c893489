"""A ring on disk of the latest entries and of actions about to be taken, which outlasts `kill -9`.

Its room is taken beforehand, so it outlasts a full disk too. After `HEADER`, each line is a checksum and an
entry. An action that is only intended has the id 0, and reads as it should be logged if nothing follows.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from echoic.errors import InputError
from echoic.events import Decision

FILE, NAME, HEADER = "events.journal", b"echoic journal ", b"echoic journal 1\n"
SIZE, INTENDED = 4_000_000, 0


class Entry(NamedTuple):
    id: int
    utc: float
    type: str
    payload: bytes


class Journal:
    def __init__(self, folder: Path, entries: Iterable[Entry]) -> None:
        """It begins with `entries`, in the room that an earlier one had."""
        (path := folder / FILE).touch()
        lines = _lines(entries)[-SIZE:]
        self._file, self._position = path.open("r+b", 0), len(lines)
        self._file.write(HEADER + lines.ljust(SIZE, b"\0"))

    def add(self, entries: Sequence[Entry]) -> None:
        lines = _lines(entries)
        with suppress(OSError, ValueError):  # The log reports a failing disk.
            while lines:
                self._position %= SIZE
                self._file.seek(len(HEADER) + self._position)
                written = self._file.write(lines[: SIZE - self._position])
                self._position, lines = self._position + written, lines[written:]

    def close(self) -> None:
        self._file.close()


def _lines(entries: Iterable[Entry]) -> bytes:
    texts = (b"%d %r %s %s" % (id, utc, kind.encode(), payload) for id, utc, kind, payload in entries)
    return b"".join(b"%08x %s\n" % (zlib.crc32(text), text) for text in texts)


def _read(path: Path) -> Iterator[Entry]:
    try:
        data = path.read_bytes()
    except OSError:
        return
    if data.startswith(NAME) and b"\n" in data and not data.startswith(HEADER):
        raise InputError(f"{path} is from a later release: upgrade echoic")
    first, *others = data.removeprefix(HEADER).rstrip(b"\0").split(b"\n")
    for line in (first, *others[:-1], *(last + first for last in others[-1:] if last)):
        if line[:8] == b"%08x" % zlib.crc32(line[9:]) and line[9:]:
            id, utc, kind, payload = line[9:].split(b" ", 3)
            yield Entry(int(id), float(utc), kind.decode(), payload)


def _action(entry: Entry) -> tuple[object, ...]:
    decision = msgspec.json.decode(entry.payload, type=Decision)
    return decision.run, decision.rule, decision.index, decision.decided, decision.action


def recover(folder: Path, after: int) -> list[Entry]:
    """The entries that follow the log's last, and then a decision for each action that has none."""
    found = sorted(_read(folder / FILE))
    settled = {_action(entry) for entry in found if entry.id != INTENDED and entry.type == "decision"}
    entries = [entry for entry in found if entry.id > after]
    unsettled = (entry for entry in found if entry.id == INTENDED and _action(entry) not in settled)
    following = max([after, *(entry.id for entry in found)]) + 1
    return entries + [entry._replace(id=id) for id, entry in enumerate(unsettled, following)]

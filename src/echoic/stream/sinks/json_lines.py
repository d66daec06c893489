"""Appends events to a file or to standard output, one JSON object a line."""

import asyncio
import codecs
import logging
import os
from pathlib import Path

from echoic.errors import OutputError
from echoic.events import Decision, Event, to_json_lines
from echoic.stream.sinks.base import Sink
from echoic.stream.threads import in_thread

CAPACITY = 100_000
GATHER_SECONDS = 0.02

log = logging.getLogger(__name__)


class JsonLinesSink(Sink[Event | Decision]):
    name = "jsonl"

    def __init__(self, path: Path) -> None:
        super().__init__(CAPACITY)
        self._path, self._is_torn = path, False
        try:
            if str(path) != "-" and path.is_file() and path.stat().st_size:
                self._is_torn = _ends_torn(path)
            self._file = os.fdopen(os.dup(1), "wb", 0) if str(path) == "-" else path.open("ab", 0)
        except OSError as error:
            raise OutputError(f"cannot write events to {path}: {error.strerror}") from None

    async def deliver(self) -> None:
        while batch := await self._next_batch(CAPACITY):
            await in_thread(self._write, to_json_lines(batch), name="jsonl")
            await asyncio.sleep(GATHER_SECONDS)
        self._file.close()

    def _write(self, data: bytes) -> None:
        """A full disk costs the lines that it refuses, and listening goes on."""
        try:
            if self._is_torn:
                self._file.write(b"\n")
                self._is_torn = False
            while data:
                written = self._file.write(data)
                self._is_torn, data = not data[:written].endswith(b"\n"), data[written:]
        except OSError as error:
            problem = f"cannot write events to {self._path}: {error.strerror}"
            if isinstance(error, BrokenPipeError):  # Its reader has gone for good.
                raise OutputError(problem) from None
            if not self.failure:
                log.warning("%s: still listening", problem)
            self.failure = f"{self._path} could not be written ({error.strerror})"
            self._overflow += data.count(b"\n")


def _ends_torn(path: Path) -> bool:
    """Of a file that has something in it, which must be events: it might be the very recording."""
    with path.open("rb") as file:
        if not file.read(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            raise OutputError(
                f"{path} holds something other than events, and is left as it is: choose another"
            )
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"

"""Appends events to a file or to standard output, one JSON object a line."""

import asyncio
import os
from pathlib import Path

from echoic.errors import OutputError
from echoic.events import Event, to_json_lines
from echoic.stream.sinks.base import Sink
from echoic.stream.threads import in_thread

CAPACITY = 100_000
GATHER_SECONDS = 0.02


class JsonLinesSink(Sink[Event]):
    name = "jsonl"

    def __init__(self, path: Path) -> None:
        super().__init__(CAPACITY)
        self._path = path
        try:
            self._file = os.fdopen(os.dup(1), "wb", 0) if str(path) == "-" else path.open("ab", 0)
        except OSError as error:
            raise OutputError(f"cannot write events to {path}: {error.strerror}") from None

    async def deliver(self) -> None:
        while batch := await self._next_batch(CAPACITY):
            try:
                await in_thread(self._write, to_json_lines(batch), name="jsonl")
            except OSError as error:
                raise OutputError(f"cannot write events to {self._path}: {error.strerror}") from None
            await asyncio.sleep(GATHER_SECONDS)
        self._file.close()

    def _write(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]

"""Plays a file at its own speed, as if it were live."""

import time
from collections.abc import Callable, Iterator

from echoic.blocks import TICK, Block, Midi, Row, Tick
from echoic.formats.audio import Recording
from echoic.formats.channels import check_channel
from echoic.formats.reader import Reader
from echoic.stream.sources.base import Source

BLOCK_SECONDS = 0.005


class Replay(Source):
    def __init__(self, recording: Reader, channels: int = 1) -> None:
        """With more `channels` than one, its blocks have a column for each."""
        super().__init__(recording.origin)
        self._read: Callable[[], Iterator[Block]] = recording.blocks
        if channels > 1 and isinstance(recording, Recording):
            check_channel(recording.origin.name, channels, recording.channels)
            self._read = recording.frames

    def blocks(self) -> Iterator[Block]:
        self.clock.start(0.0, time.perf_counter())
        for due, block in self._timed_blocks():
            if self._closed.wait(max(0.0, self.clock.moment(due) - time.perf_counter())):
                return
            yield block

    def _timed_blocks(self) -> Iterator[tuple[float, Block]]:
        rate, samples, now = self.origin.rate, 0, 0.0
        size = round(BLOCK_SECONDS * rate)
        for block in self._read():
            if isinstance(block, Midi | Row):
                start, due = (block.time, block.time) if isinstance(block, Midi) else (block.onset, block.end)
                while (now := now + TICK) < start:
                    yield now, Tick(now)
                now = start
                yield due, block
            elif not isinstance(block, tuple):
                for first in range(0, len(block), size):
                    piece = block[first : first + size]
                    samples += len(piece)
                    yield samples / rate, piece

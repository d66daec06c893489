"""Sources whose messages are handed to them as they happen."""

import queue
import time
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from echoic.blocks import TICK, Block, Lost, Origin, Row, Tick
from echoic.stream.sources.base import Source

BACKLOG = 10_000


class Pushed(Source):
    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self._messages: queue.Queue[tuple[float, Any]] = queue.Queue(BACKLOG)
        self._overflowed = self._was_lost = False

    @abstractmethod
    def _block(self, time: float, message: Any) -> Block: ...

    def put(self, message: Any) -> None:
        """Safe from any thread, and never waits."""
        try:
            self._messages.put_nowait((time.perf_counter(), message))
        except queue.Full:
            self._overflowed = True

    @property
    def is_busy(self) -> bool:
        """Whether a message has yet to pass through the pipeline."""
        return self._messages.unfinished_tasks > 0 and not self._closed.is_set()

    @property
    def owes_gap(self) -> bool:
        return self.is_lost or self._was_lost

    def blocks(self) -> Iterator[Block]:
        start, now = time.perf_counter(), 0.0
        self.clock.start(0.0, start)
        while not self._closed.is_set():
            try:
                arrival, message = self._messages.get(timeout=TICK)
            except queue.Empty:
                arrival, message = time.perf_counter(), None
            if self.is_lost and message is None:
                self._was_lost = True
                continue
            before, now = now, max(now, arrival - start)
            if self._was_lost or self._overflowed:
                yield Lost(now - before, "device" if self._was_lost else "backlog")
                self._was_lost = self._overflowed = False
            if message is None:
                yield Tick(now)
            else:
                yield self._block(now, message)
                self._messages.task_done()


class PushedSymbols(Pushed):
    """Labels from a stimulus program. Each one's onset is its arrival."""

    def __init__(self) -> None:
        super().__init__(Origin("mqtt", "table"))
        self.is_lost = True  # Until the broker has the subscription.

    def _block(self, time: float, message: str) -> Block:
        return Row(time, None, message)

"""What all sinks share."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

from echoic.events import Event


class Sink(ABC):
    """A bounded queue between the pipeline's thread and a task. When full, it drops its oldest events."""

    name: str

    def __init__(self, capacity: int) -> None:
        self._queue: deque[Event] = deque(maxlen=capacity)
        self._capacity = capacity
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._waking = self._closing = False
        self.dropped = 0

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def offer(self, events: Sequence[Event]) -> None:
        """Safe from any thread, and never waits."""
        self.dropped += max(0, len(self._queue) + len(events) - self._capacity)
        self._queue.extend(events)
        if not self._waking:
            self._waking = True
            self._loop.call_soon_threadsafe(self._news.set)

    def close(self) -> None:
        """No more events will come: `deliver` returns once the rest are out."""
        self._closing = True
        self._news.set()

    @abstractmethod
    async def deliver(self) -> None: ...

    async def _next_batch(self, most: int) -> list[Event]:
        """Waits for events. An empty batch means that the sink is closed and drained."""
        while True:
            self._waking = False
            self._news.clear()
            if self._queue or self._closing:
                return [self._queue.popleft() for _ in range(min(most, len(self._queue)))]
            await self._news.wait()

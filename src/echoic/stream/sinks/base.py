"""What all sinks share."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Sink(ABC, Generic[Item]):
    """A bounded queue between the pipeline's thread and a task. When full, it drops its oldest items."""

    name: str
    failure: str | None = None
    """Why it has dropped items, if not for a full queue."""

    def __init__(self, capacity: int) -> None:
        self._queue: deque[Item] = deque(maxlen=capacity)
        self._capacity = capacity
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._waking = self._closing = False
        self._overflow = 0

    @property
    def backlog(self) -> int:
        return len(self._queue)

    @property
    def dropped(self) -> int:
        return self._overflow

    def offer(self, items: Sequence[Item]) -> None:
        """Safe from any thread, and never waits."""
        self._overflow += max(0, len(self._queue) + len(items) - self._capacity)
        self._queue.extend(items)
        if not self._waking:
            self._waking = True
            self._loop.call_soon_threadsafe(self._news.set)

    def close(self) -> None:
        """No more will come: `deliver` returns once the rest are out."""
        self._closing = True
        self._news.set()

    @abstractmethod
    async def deliver(self) -> None: ...

    async def _wait(self) -> None:
        """Until there is something in the queue, or the sink is closed."""
        while True:
            self._waking = False
            self._news.clear()
            if self._queue or self._closing:
                return
            await self._news.wait()

    def _take(self, most: int) -> list[Item]:
        return [self._queue.popleft() for _ in range(min(most, len(self._queue)))]

    async def _next_batch(self, most: int) -> list[Item]:
        """An empty batch means that the sink is closed and drained."""
        await self._wait()
        return self._take(most)

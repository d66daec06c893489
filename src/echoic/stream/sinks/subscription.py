"""Events for the program that embeds echoic."""

from collections.abc import AsyncIterator

from echoic.events import Event
from echoic.stream.sinks.base import Sink

CAPACITY = 10_000


class Subscription(Sink[Event]):
    """Read it with `async for`. A reader that falls behind loses the oldest events, as `dropped` says."""

    name = "subscription"

    def __init__(self) -> None:
        super().__init__(CAPACITY)

    async def deliver(self) -> None:
        """The reader does that."""

    async def __aiter__(self) -> AsyncIterator[Event]:
        while batch := await self._next_batch(1):
            yield batch[0]

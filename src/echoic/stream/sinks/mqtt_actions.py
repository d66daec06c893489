"""Publishes a rule's action once, soon or never, and says what the broker made of it."""

import asyncio
import time
from collections.abc import Callable

import aiomqtt

from echoic.errors import OutputError

Receipt = Callable[[str, str], None]
"""Told the outcome, and why."""


class MqttActions:
    def __init__(self) -> None:
        self.client: aiomqtt.Client | None = None
        self._loop = asyncio.get_running_loop()
        self._unanswered: dict[asyncio.Task[None], tuple[aiomqtt.Client, float]] = {}

    def send(self, topic: str, payload: bytes, within: float, receipt: Receipt) -> None:
        """From any thread. `within` is in seconds."""
        deadline = time.perf_counter() + within
        asyncio.run_coroutine_threadsafe(self._send(topic, payload, deadline, receipt), self._loop)

    async def _send(self, topic: str, payload: bytes, deadline: float, receipt: Receipt) -> None:
        client, now = self.client, time.perf_counter()
        if now >= deadline:
            return receipt("late", "")
        if client is None:
            return receipt("failed", "the broker is not connected")
        if any(earlier is client and due < now for earlier, due in self._unanswered.values()):
            return receipt("failed", "not sent, as the broker has not acknowledged an earlier action")
        # It cannot be called back, so it is waited for however long, to hold later ones back.
        answer = asyncio.create_task(client.publish(topic, payload, qos=1), name="action")
        self._unanswered[answer] = client, deadline
        answer.add_done_callback(self._forget)
        await asyncio.wait([answer], timeout=deadline - now)
        if answer.done() and not answer.exception():
            return receipt("delivered", "")
        if answer.done() and isinstance(answer.exception(), OutputError):
            return receipt("failed", str(answer.exception()))
        return receipt("unconfirmed", "the broker did not acknowledge it in time, and may yet pass it on")

    def _forget(self, answer: asyncio.Task[None]) -> None:
        del self._unanswered[answer]
        if not answer.cancelled():
            answer.exception()  # Or asyncio would print it.

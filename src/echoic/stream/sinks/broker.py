"""The embedded MQTT broker, on loopback, for when the user has none."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from amqtt.broker import Broker

from echoic.stream.servers import free_port

HOST = "127.0.0.1"
PARTING_SECONDS = 0.2
GREETING_BYTES, MQTT_5, WRONG_VERSION = 12, b"\0\4MQTT\5", b"\x20\2\0\1"


class _Rewound:
    """A reader that gives again what has been taken from it."""

    def __init__(self, taken: bytes, reader: asyncio.StreamReader) -> None:
        self._taken, self._reader = taken, reader
        self.feed_eof = reader.feed_eof

    async def readexactly(self, count: int) -> bytes:
        again, self._taken = self._taken[:count], self._taken[count:]
        return again + await self._reader.readexactly(count - len(again))


class _Broker(Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        # amqtt would misread an MQTT 5 client's greeting, and wait for more of it for ever.
        with closing(writer), suppress(EOFError, OSError):
            if MQTT_5 in (greeting := await reader.readexactly(GREETING_BYTES)):
                writer.write(WRONG_VERSION)
            else:
                await super().stream_connected(_Rewound(greeting, reader), writer, listener_name)

    async def _publish_retained_messages_for_subscription(self, subscription: Any, session: Any) -> None:
        # amqtt also sends a new client what is retained under other clients' subscriptions.
        if any(subscriber is session for subscriber, _ in self._subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


@asynccontextmanager
async def embedded_broker(port: int | None) -> AsyncIterator[str]:
    """Runs a broker and gives its URL."""
    for noisy in ("amqtt", "transitions"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    address = f"{HOST}:{free_port(HOST, port, 1883, 'mqtt.embedded_port')}"
    broker = _Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "session_expiry_interval": 60,
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    try:
        yield f"mqtt://{address}"
    finally:
        await asyncio.sleep(PARTING_SECONDS)  # It acknowledges a message before it has passed it on.
        await broker.shutdown()

"""The embedded MQTT broker, on loopback, for when the user has none."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from amqtt.broker import Broker

from echoic.stream.servers import free_port
from echoic.stream.sinks.connection import speaks_only_mqtt_3

HOST = "127.0.0.1"
PARTING_SECONDS = 0.2


class _Broker(Broker):  # type: ignore[misc]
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
    speaks_only_mqtt_3(f"mqtt://{address}")
    try:
        yield f"mqtt://{address}"
    finally:
        await asyncio.sleep(PARTING_SECONDS)  # It acknowledges a message before it has passed it on.
        await broker.shutdown()

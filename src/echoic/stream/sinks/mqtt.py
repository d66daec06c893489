"""Publishes events on `echoic/<stream>/<type>`, and the stream's retained status."""

import asyncio
import logging
import re
import socket
import ssl
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiomqtt
import msgspec

from echoic.errors import OutputError
from echoic.events import Event, to_json
from echoic.stream.sinks.base import Sink

IN_FLIGHT = 100
FIRST_RETRY, LONGEST_RETRY = 0.1, 2.0
TIMEOUT = 5.0
STATUS_SECONDS = 5.0
REFUSED_LOGIN = (134, 135)

log = logging.getLogger(__name__)


def topic(stream: str, kind: str) -> str:
    """Characters that mean something in a topic, or that brokers refuse, are percent-encoded."""
    level = "".join(quote(c, safe="") if re.match(r"[%/+#]", c) or not c.isprintable() else c for c in stream)
    return f"echoic/{level}/{kind}"


def connect(url: str, will: aiomqtt.Will | None = None) -> aiomqtt.Client:
    parts = urlsplit(url)
    secure = parts.scheme == "mqtts"
    client = aiomqtt.Client(
        parts.hostname or "",
        parts.port or (8883 if secure else 1883),
        username=parts.username and unquote(parts.username),
        password=parts.password and unquote(parts.password),
        identifier=f"echoic-{uuid.uuid4().hex[:16]}",
        will=will,
        timeout=TIMEOUT,
        keepalive=15,
        max_inflight_messages=2 * IN_FLIGHT,
        tls_context=ssl.create_default_context() if secure else None,
        # Without it, bursts stall for tens of milliseconds.
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )
    client.pending_calls_threshold = 2 * IN_FLIGHT
    return client


class MqttSink(Sink):
    """Delivers at least once and in order, reconnecting for as long as it takes."""

    name = "mqtt"

    def __init__(self, url: str, stream: str, capacity: int, status: Callable[[], dict[str, Any]]) -> None:
        super().__init__(capacity)
        self._url, self._status = url, status
        parts = urlsplit(url)
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._prefix = topic(stream, "")
        self._unconfirmed: deque[Event] = deque()
        self.connected = asyncio.Event()

    @property
    def backlog(self) -> int:
        return super().backlog + len(self._unconfirmed)

    async def deliver(self) -> None:
        pause, warned = FIRST_RETRY, False
        while not self._closing or self.backlog or self.connected.is_set():
            identity = {key: self._status()[key] for key in ("schema", "type", "stream", "source", "run")}
            farewell = msgspec.json.encode(identity | {"state": "offline"})
            try:
                async with connect(
                    self._url, aiomqtt.Will(self._prefix + "status", farewell, 1, True)
                ) as client:
                    self.connected.set()
                    if warned:
                        log.warning("connected to the broker at %s", self.address)
                    pause, warned = FIRST_RETRY, False
                    await self._serve(client)
                    return
            except aiomqtt.MqttError as error:
                self.connected.clear()
                if getattr(error, "rc", None) in REFUSED_LOGIN:
                    raise OutputError(f"{self.address} refused the login: check user and password") from None
                if not warned:
                    log.warning("no broker at %s (%s): keeping events and retrying", self.address, error)
            await asyncio.sleep(pause)
            pause, warned = min(2 * pause, LONGEST_RETRY), True

    async def _serve(self, client: aiomqtt.Client) -> None:
        await self._publish_status(client)
        try:
            async with asyncio.TaskGroup() as tasks:
                heartbeat = tasks.create_task(self._repeat_status(client), name="status")
                await self._publish_events(client, tasks)
                heartbeat.cancel()
        except* aiomqtt.MqttError as errors:
            raise errors.exceptions[0] from None
        await self._publish_status(client)

    async def _publish_events(self, client: aiomqtt.Client, tasks: asyncio.TaskGroup) -> None:
        room = asyncio.Semaphore(IN_FLIGHT)

        async def publish(event: Event) -> None:
            await client.publish(self._prefix + event.type, to_json(event), qos=1)
            self._unconfirmed.remove(event)
            room.release()

        batch = list(self._unconfirmed)
        while True:
            for event in batch:
                await room.acquire()
                tasks.create_task(publish(event))
            if not (batch := await self._next_batch(IN_FLIGHT)):
                return
            self._unconfirmed += batch

    async def _repeat_status(self, client: aiomqtt.Client) -> None:
        while True:
            await asyncio.sleep(STATUS_SECONDS)
            await self._publish_status(client)

    async def _publish_status(self, client: aiomqtt.Client) -> None:
        await client.publish(self._prefix + "status", msgspec.json.encode(self._status()), qos=1, retain=True)

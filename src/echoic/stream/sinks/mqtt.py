"""Publishes a stream's log on `echoic/<stream>/<type>`, and its retained status."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import aiomqtt
import msgspec

from echoic.config.settings import Settings
from echoic.errors import OutputError
from echoic.stream.sinks.base import Sink
from echoic.stream.sinks.connection import IN_FLIGHT, stay_connected, topic
from echoic.stream.sinks.mqtt_actions import MqttActions
from echoic.stream.state.event_log import DURABLE, EventLog
from echoic.stream.state.journal import Entry
from echoic.stream.threads import in_thread

RECENT = 10_000
STATUS_SECONDS = 5.0
STALE_SECONDS = 1.0
IDENTITY = ("schema", "type", "stream", "source", "run")


log = logging.getLogger(__name__)


class _Presence(msgspec.Struct):
    run: str
    state: str
    utc: datetime | None = None


@dataclass(slots=True)
class _Delivery:
    entry: Entry
    is_confirmed: bool = False


class MqttSink(Sink[Entry]):
    """Durable events go at least once and in order: from memory while it keeps up, else from the log."""

    name = "mqtt"

    def __init__(
        self,
        settings: Settings,
        log: EventLog,
        status: Callable[[], Mapping[str, Any]],
        *,
        keeps_backlog: bool = False,
    ) -> None:
        """With `keeps_backlog` it sends only new events, and the log's mark stays for another broker."""
        super().__init__(RECENT)
        self._settings = settings.mqtt
        self._log = log
        self._status = status
        self._late = settings.actions.late
        self._prefix = topic(settings.stream, "")
        self.keeps_backlog, self._confirmed = keeps_backlog, 0
        self._offered, self._sent = (
            (0, log.latest) if keeps_backlog else (log.count_undelivered(), log.delivered)
        )
        self._unconfirmed: deque[_Delivery] = deque()
        self.actions = MqttActions()
        self._status_changed = asyncio.Event()
        self._fresh_from, self._namesake = 0, ""
        self.connected = asyncio.Event()
        self.stale = 0

    @property
    def backlog(self) -> int:
        return max(0, self._offered - self._confirmed - self._log.lost)

    @property
    def dropped(self) -> int:
        return self._log.lost

    def offer(self, items: Sequence[Entry]) -> None:
        self._offered += sum(entry.type in DURABLE for entry in items)
        super().offer(items)

    def announce(self) -> None:
        """Renew the status now."""
        self._status_changed.set()

    async def deliver(self) -> None:
        identity = {key: self._status()[key] for key in IDENTITY}
        will = aiomqtt.Will(
            self._prefix + "status", msgspec.json.encode(identity | {"state": "offline"}), 1, True
        )
        await stay_connected(
            self._settings, self._serve, will, wanted=lambda: not self._closing or self.backlog > 0
        )

    async def _serve(self, client: aiomqtt.Client) -> None:
        self.actions.client, self._fresh_from = client, self._log.latest
        self.connected.set()
        try:
            await self._publish_status(client)
            async with asyncio.TaskGroup() as tasks:
                heartbeat = tasks.create_task(self._repeat_status(client), name="status")
                lookout = tasks.create_task(self._look_out(client), name="lookout")
                await self._publish_entries(client, tasks)
                heartbeat.cancel()
                lookout.cancel()
            await self._publish_status(client)
        except* (aiomqtt.MqttError, OutputError) as errors:
            raise errors.exceptions[0] from None
        finally:
            self.actions.client = None
            self.connected.clear()

    async def _publish_entries(self, client: aiomqtt.Client, tasks: asyncio.TaskGroup) -> None:
        room = asyncio.Semaphore(IN_FLIGHT)

        async def publish(item: _Delivery) -> None:
            entry = item.entry
            if entry.type in DURABLE or self._is_fresh(entry):
                await client.publish(self._prefix + entry.type, entry.payload, qos=1)
            else:
                self.stale += 1
            item.is_confirmed = True
            while self._unconfirmed and self._unconfirmed[0].is_confirmed:
                confirmed = self._unconfirmed.popleft().entry
                if not self.keeps_backlog:
                    self._log.delivered = confirmed.id
                self._confirmed += confirmed.type in DURABLE
            room.release()

        items = list(self._unconfirmed)
        while True:
            for item in items:
                await room.acquire()
                tasks.create_task(publish(item))
            if not (batch := await self._next_entries()):
                return
            items, self._sent = [_Delivery(entry) for entry in batch], batch[-1].id
            self._unconfirmed += items

    async def _look_out(self, client: aiomqtt.Client) -> None:
        """For a namesake. It ends only by telling of a lost connection."""
        await client.subscribe(self._prefix + "status")
        run = self._status()["run"]
        async for message in client.messages:
            with suppress(msgspec.DecodeError, UnicodeError):
                other = msgspec.json.decode(message.payload, type=_Presence)
                age = time.time() - other.utc.timestamp() if other.utc else math.inf
                is_alive = other.state in ("listening", "waiting") and age < 2 * STATUS_SECONDS
                if is_alive and other.run not in (run, self._namesake):
                    self._namesake = other.run
                    log.warning(
                        "another echoic publishes on %s too, so their events and status are mixed: "
                        "give each its own --stream",
                        self._prefix + "#",
                    )

    def _is_fresh(self, entry: Entry) -> bool:
        age = time.time() - entry.utc
        return entry.id > self._fresh_from and age < (
            self._late if entry.type == "trigger" else STALE_SECONDS
        )

    async def _next_entries(self) -> list[Entry]:
        while True:
            latest = self._log.latest  # Read first: an entry is in the queue before this counts it.
            following = self._queue[0].id if self._queue else latest + 1
            if following > self._sent + 1:  # Memory no longer has them, or an earlier run left them.
                if missed := await in_thread(
                    self._log.durable_between, self._sent, following, IN_FLIGHT, name="log"
                ):
                    return missed
                self._sent = following - 1
            elif self._queue or self._closing:
                return self._take(IN_FLIGHT)
            else:
                await self._wait()

    async def _repeat_status(self, client: aiomqtt.Client) -> None:
        while True:
            renewal = self._loop.call_later(STATUS_SECONDS, self.announce)
            await self._status_changed.wait()
            renewal.cancel()
            self._status_changed.clear()
            await self._publish_status(client)

    async def _publish_status(self, client: aiomqtt.Client) -> None:
        await client.publish(self._prefix + "status", msgspec.json.encode(self._status()), qos=1, retain=True)

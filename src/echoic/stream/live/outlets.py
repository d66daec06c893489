"""Everywhere that a live stream's events go."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from echoic.config.settings import Settings
from echoic.errors import OutputError
from echoic.events import Decision, Event, to_json
from echoic.stream.live.status import OutletStatus, Status
from echoic.stream.sinks.base import Sink
from echoic.stream.sinks.connection import address
from echoic.stream.sinks.json_lines import JsonLinesSink
from echoic.stream.sinks.mqtt import MqttSink
from echoic.stream.sinks.subscription import Subscription
from echoic.stream.state.event_log import DURABLE, EventLog
from echoic.stream.state.journal import INTENDED, Entry
from echoic.stream.threads import first_of

WAIT_AFTER_STOP = 3.0

log = logging.getLogger(__name__)


class Outlets:
    def __init__(
        self, settings: Settings, folder: Path, run: str, status: Callable[[], Status], *, is_embedded: bool
    ) -> None:
        self._settings, self._run, self._numbering = settings, run, threading.Lock()
        self._lines = JsonLinesSink(settings.output.jsonl) if settings.output.jsonl else None
        self._readers: list[Sink[Any]] = [self._lines] if self._lines else []
        self.log = EventLog(folder, settings.log.quota_mb * 1e6, has_journal=bool(settings.rules))
        self._is_embedded, is_aside = is_embedded, is_embedded and self.log.is_owed_elsewhere()
        if is_aside:
            log.warning(
                "%d events still wait for the broker that they were meant for", self.log.count_undelivered()
            )
        self.mqtt = MqttSink(settings, self.log, status, keeps_backlog=is_aside)
        self._sinks: list[Sink[Any]] = [self.mqtt, *self._readers]
        self._abandoned: list[Entry] = []
        """What the disk had still not taken when the run ended."""
        self.deliveries: list[asyncio.Task[None]] = []

    def start(self) -> list[asyncio.Task[None]]:
        self.deliveries = [asyncio.create_task(sink.deliver(), name=sink.name) for sink in self._sinks]
        return self.deliveries

    def begin_run(self, settings: Settings, source: str, model_hash: str | None) -> None:
        """Log all that is needed to make the run again."""
        description = {
            "version": version("echoic"),
            "source": source,
            "embedded_broker": self._is_embedded,
            "seed": settings.seed,
            "model_sha256": model_hash,
            "settings": settings.model_dump(mode="json"),
        }
        self.log.begin_run(self._run, time.time(), json.dumps(description))

    def subscribe(self, subscription: Subscription) -> None:
        self._readers.append(subscription)

    def offer(self, events: Sequence[Event]) -> None:
        self._enter([(event.type, event, event.utc) for event in events])
        for reader in self._readers:
            reader.offer(events)

    def record(self, decision: Decision) -> None:
        dated = self._dated(decision)
        self._enter([("decision", dated, dated.utc)])
        if self._lines and decision.rule:  # Or the file would tell only of the hits.
            self._lines.offer([dated])

    def intend(self, decisions: Sequence[Decision]) -> None:
        """These are logged only if the run ends with no other word of their actions."""
        entries = [Entry(INTENDED, time.time(), "decision", to_json(self._dated(one))) for one in decisions]
        with self._numbering:
            self.log.intend(entries)

    def _dated(self, decision: Decision) -> Decision:
        return msgspec.structs.replace(
            decision, stream=self._settings.stream, run=self._run, utc=decision.utc or datetime.now(UTC)
        )

    def _enter(self, items: Sequence[tuple[str, Event | Decision, Any]]) -> None:
        with self._numbering:
            numbered = enumerate(items, self.log.latest + 1)
            entries = [
                Entry(number, utc.timestamp() if utc else time.time(), kind, to_json(item))
                for number, (kind, item, utc) in numbered
            ]
            self.log.add(entries)
            self.mqtt.offer(entries)
            self.log.latest += len(entries)

    @property
    def _unlogged(self) -> int:
        return self.log.unlogged + len(self._abandoned)

    def status(self) -> OutletStatus:
        return {
            "broker_connected": self.mqtt.connected.is_set(),
            "backlog": {sink.name: sink.backlog for sink in self._sinks},
            "dropped": {sink.name: sink.dropped for sink in self._sinks} | {"log": self._unlogged},
            "stale_events": self.mqtt.stale,
            "log_quota_used": self.log.used,
        }

    async def flush(self, stop: asyncio.Event) -> None:
        self._abandoned = self.log.only_in_memory() if self.log.failure else []
        for sink in {*self._sinks, *self._readers}:
            sink.close()
        delivered = asyncio.gather(*self.deliveries, return_exceptions=True)
        await first_of([delivered], stop, self._settings.mqtt.final_wait)
        if stop.is_set():
            await asyncio.wait([delivered], timeout=WAIT_AFTER_STOP)
        if problems := list(self._shortfalls()):
            raise OutputError("; ".join(problems))

    def _shortfalls(self) -> Iterator[str]:
        for sink, delivery in zip(self._sinks, self.deliveries, strict=True):
            if not delivery.done() and sink.backlog:
                where = self._outlook() if sink is self.mqtt else sink.name
                yield f"a backlog of {sink.backlog} events was not delivered to {where}"
            if sink.dropped:
                cause = sink.failure or "its queue was full"
                yield f"{sink.dropped} events for {sink.name} were lost, as {cause}"
        if self._unlogged:
            yield f"{self._unlogged} entries are missing from the log, as the disk refused them"

    def _outlook(self) -> str:
        lost = sum(entry.type in DURABLE and entry.id > self.log.delivered for entry in self._abandoned)
        kept = 0 if self.mqtt.keeps_backlog else self.log.count_undelivered() - lost
        which = "them" if kept >= self.mqtt.backlog else f"{kept} of them, and the rest are lost"
        return f"{address(self._settings.mqtt)}; the next run sends {which}"

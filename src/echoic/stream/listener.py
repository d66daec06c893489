"""Runs a source through the pipeline, live, with asyncio doing the output."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from typing import Any, Self

from echoic.config.settings import Settings
from echoic.errors import OutputError
from echoic.events import Event
from echoic.stream.fronts import AudioFront
from echoic.stream.metrics import Metrics
from echoic.stream.pipeline import Pipeline
from echoic.stream.sinks.base import Sink
from echoic.stream.sinks.json_lines import JsonLinesSink
from echoic.stream.sinks.mqtt import MqttSink
from echoic.stream.sources.base import Source
from echoic.stream.sources.live import open_source
from echoic.stream.threads import in_thread
from echoic.stream.warm_up import warm_up

CONNECT_SECONDS = 0.5
WAIT_AFTER_STOP = 3.0


class Listener:
    """An asynchronous context manager: entering opens input and outputs, and `run` listens.

    The pipeline has a thread of its own, so that nothing on the event loop can delay it.
    """

    def __init__(self, source: str | Source, settings: Settings) -> None:
        self.settings, self._wanted_source = settings, source
        self.metrics_url: str | None = None
        self._resources = AsyncExitStack()
        self._sinks: list[Sink] = []
        self._lock = threading.Lock()
        self._finished = False
        self._stop = asyncio.Event()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as resources:
            settings, source = self.settings, self._wanted_source
            if isinstance(source, str):
                source = await in_thread(open_source, source, settings.input, name="open")
            self._source = resources.enter_context(source)
            await in_thread(warm_up, settings, source.origin, name="warm-up")
            self.pipeline = Pipeline(settings, source.origin, clock=source.clock)
            self._metrics = Metrics(settings.stream, self.status)
            if settings.metrics.enabled:
                self.metrics_url = resources.enter_context(self._metrics.serve(settings.metrics))
            await self._open_sinks(resources)
            self._resources = resources.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._resources.aclose()

    async def _open_sinks(self, resources: AsyncExitStack) -> None:
        settings = self.settings
        if settings.mqtt.url:
            url = settings.mqtt.url.get_secret_value()
        else:
            from echoic.stream.sinks.broker import embedded_broker  # Slow to import, and often not needed.

            url = await resources.enter_async_context(embedded_broker(settings.mqtt.embedded_port))
        mqtt = MqttSink(url, settings.stream, settings.mqtt.backlog, self.status)
        self.broker_url = mqtt.address
        self._sinks = [mqtt, *([JsonLinesSink(settings.output.jsonl)] if settings.output.jsonl else [])]
        self._deliveries = [asyncio.create_task(sink.deliver(), name=sink.name) for sink in self._sinks]
        resources.push_async_callback(_cancel, self._deliveries)
        await _first_of(self._deliveries, mqtt.connected, CONNECT_SECONDS)
        _raise_failures(self._deliveries)

    async def run(self) -> None:
        """Listen until the input ends or `stop` is called, then deliver what is left."""
        listening = in_thread(self._listen, name="pipeline")
        try:
            await _first_of([listening, *self._deliveries], self._stop)
        finally:
            self._step(self.pipeline.finish, last=True)
            listening.cancel()
            self._source.close()
            await self._flush()
        _raise_failures([listening, *self._deliveries])
        if lost := [f"{sink.dropped} events for {sink.name}" for sink in self._sinks if sink.dropped]:
            raise OutputError(f"a full queue dropped {' and '.join(lost)}: check that output")

    def stop(self) -> None:
        """End the run in order. Call it from the event loop."""
        self._stop.set()

    def status(self) -> dict[str, Any]:
        front = self.pipeline.front
        audio = front if isinstance(front, AudioFront) else None
        return {
            "schema": 1,
            "type": "status",
            "stream": self.settings.stream,
            "source": self.pipeline.origin.name,
            "run": self.pipeline.run,
            "state": "stopped" if self._finished else "listening",
            "utc": datetime.now(UTC),
            "preset": self.settings.preset,
            "time": front.now,
            "level_db": audio and audio.level_db,
            "noise_floor_db": audio and getattr(audio.segmenter, "noise_floor_db", None),
            "evicted_contexts": self.pipeline.expectation.ppm.evictions,
            **self.pipeline.regime.status(self.pipeline.model_time),
            "backlog": {sink.name: sink.backlog for sink in self._sinks},
            "dropped": {sink.name: sink.dropped for sink in self._sinks},
        }

    def _listen(self) -> None:
        for block in self._source.blocks():
            if not self._step(self.pipeline.push, block):
                return

    def _step(self, action: Callable[..., Sequence[Event]], *arguments: Any, last: bool = False) -> bool:
        """Act on the pipeline and send out its events, unless the run is over."""
        with self._lock:
            if self._finished:
                return False
            self._finished = last
            if events := action(*arguments):
                for sink in self._sinks:
                    sink.offer(events)
                self._metrics.count(
                    events, time.perf_counter() - self._source.clock.moment(events[0].decided)
                )
        return True

    async def _flush(self) -> None:
        for sink in self._sinks:
            sink.close()
        delivered = asyncio.gather(*self._deliveries, return_exceptions=True)
        await _first_of([delivered], self._stop, self.settings.mqtt.final_wait)
        if self._stop.is_set():
            await asyncio.wait([delivered], timeout=WAIT_AFTER_STOP)
        for sink, delivery in zip(self._sinks, self._deliveries, strict=True):
            if not delivery.done() and sink.backlog:
                where = f"the broker at {self.broker_url}" if sink.name == "mqtt" else sink.name
                raise OutputError(f"a backlog of {sink.backlog} events was not delivered to {where}")


async def _first_of(
    futures: Sequence[asyncio.Future[Any]], signal: asyncio.Event, seconds: float | None = None
) -> None:
    signalled = asyncio.create_task(signal.wait())
    try:
        await asyncio.wait([*futures, signalled], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        signalled.cancel()


def _raise_failures(futures: Sequence[asyncio.Future[Any]]) -> None:
    for future in futures:
        if future.done() and not future.cancelled():
            future.result()


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

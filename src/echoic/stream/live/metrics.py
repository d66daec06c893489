"""Prometheus metrics, and the health endpoint."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from echoic.config.outputs import MetricsSettings
from echoic.events import Change, Event, Gap, Surprise
from echoic.stream.live.status import InputState, Status, is_healthy
from echoic.stream.servers import free_port, json_response, serving

USUAL_PORT = 9464
SURPRISE_BUCKETS = (0.25, 0.5, 1, 2, 3, 4, 5, 6, 8, 12, 16)
LATENCY_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2)

GAUGES = {
    "level_db": ("input_level_dbfs", "Input level."),
    "noise_floor_db": ("noise_floor_dbfs", "The floor that birdsong must exceed."),
    "input_state": ("input_state", "1 for the input's present state."),
    "listening": ("listening", "0 if the stream is waiting for its device or has failed."),
    "seconds_since_sound": ("seconds_since_sound", "Since the last accepted sound, or the start."),
    "seconds_since_song": ("seconds_since_song", "The same, counting only song and not calls."),
    "warming_up": ("warming_up", "1 while no change can be reported."),
    "armed": ("armed", "1 while actions are carried out."),
    "broker_connected": ("broker_connected", "1 while connected."),
    "backlog": ("backlog_events", "Events waiting to be delivered."),
    "log_quota_used": ("log_quota_used_ratio", "How full the log is."),
    "disk_failing": ("disk_failing", "1 while the log, a checkpoint or a clip cannot be written."),
}
COUNTERS = {
    "time": ("input_seconds", "Stream time."),
    "evicted_contexts": ("evicted_contexts", "Contexts that PPM-Decay gave up."),
    "dropped": ("dropped_events", "Events lost to a full queue, disk or quota."),
    "stale_events": ("stale_events", "Events that were of use only at once, and were not sent."),
    "dropped_clips": ("dropped_clips", "Clips that could not be written."),
}
"""For a key of the status, the metric's name and help."""
LABELS = {"backlog": "sink", "dropped": "sink", "input_state": "state"}


class Metrics(Collector):
    def __init__(self, statuses: Callable[[], list[Status]]) -> None:
        self._statuses = statuses
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        shared: dict[str, Any] = {"namespace": "echoic", "registry": self._registry}
        self._events = Counter("events", "Events by type.", ["stream", "type"], **shared)
        self._changes = Counter("changes", "Regime changes.", ["stream", "signal", "direction"], **shared)
        self._lost = Counter("lost_input_seconds", "Input lost in gaps.", ["stream"], **shared)
        self._surprise = Histogram(
            "surprise_bits", "Noise-free information content.", ["stream"], buckets=SURPRISE_BUCKETS, **shared
        )
        self._latency = Histogram(
            "latency_seconds", "From `decided` to the sinks.", ["stream"], buckets=LATENCY_BUCKETS, **shared
        )

    def count(self, stream: str, events: Sequence[Event], latency: float) -> None:
        self._latency.labels(stream).observe(max(0.0, latency))
        for event in events:
            self._events.labels(stream, event.type).inc()
            if isinstance(event, Surprise) and event.ppm:
                self._surprise.labels(stream).observe(event.ppm.information_content_noise_free)
            elif isinstance(event, Change):
                self._changes.labels(stream, event.signal, event.direction).inc()
            elif isinstance(event, Gap):
                self._lost.labels(stream).inc(event.offset - event.onset)

    def collect(self) -> Iterator[Metric]:
        statuses: list[dict[str, Any]] = [dict(status) for status in self._statuses()]
        for status in statuses:
            status["input_state"] = {state: state == status["input"] for state in get_args(InputState)}
            status |= {
                "listening": status["state"] == "listening",
                "disk_failing": bool(status["disk_error"]),
            }
        for kind, table in ((GaugeMetricFamily, GAUGES), (CounterMetricFamily, COUNTERS)):
            for key, (name, description) in table.items():
                family = kind(
                    f"echoic_{name}", description, labels=["stream", *filter(None, [LABELS.get(key)])]
                )
                for status in statuses:
                    for part, value in status[key].items() if key in LABELS else [("", status.get(key))]:
                        if value is not None:
                            family.add_metric([status["stream"], part], float(value))
                yield family

    def serve(self, settings: MetricsSettings) -> AbstractAsyncContextManager[str]:
        """Answers `/metrics` and `/health`, and gives the server's address."""
        for status in self._statuses():  # So that an alert sees the first increase.
            self._lost.labels(status["stream"])
            for kind in ("onset", "surprise", "change", "bout", "gap"):
                self._events.labels(status["stream"], kind)
        application = web.Application()
        application.add_routes([web.get("/metrics", self._scrape), web.get("/health", self._health)])
        port = free_port(settings.host, settings.port, USUAL_PORT, "metrics.port")
        return serving(application, settings.host, port)

    async def _scrape(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        body = await asyncio.to_thread(encode, self._registry)  # On the loop it would hold events back.
        return web.Response(body=body, headers={"Content-Type": content_type})

    async def _health(self, request: web.Request) -> web.Response:
        statuses = await asyncio.to_thread(self._statuses)
        healthy = all(map(is_healthy, statuses))
        return json_response({"healthy": healthy, "streams": statuses}, 200 if healthy else 503)

"""Prometheus metrics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from echoic.config.outputs import MetricsSettings
from echoic.events import Change, Event, Gap, Surprise
from echoic.stream.ports import free_port

SURPRISE_BUCKETS = (0.25, 0.5, 1, 2, 3, 4, 5, 6, 8, 12, 16)
LATENCY_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 2)

STATUS_METRICS: dict[str, tuple[type[GaugeMetricFamily | CounterMetricFamily], str, str, str | None]] = {
    "level_db": (GaugeMetricFamily, "input_level_dbfs", "Input level.", None),
    "noise_floor_db": (GaugeMetricFamily, "noise_floor_dbfs", "The floor that birdsong must exceed.", None),
    "warming_up": (GaugeMetricFamily, "warming_up", "1 while no change can be reported.", None),
    "time": (CounterMetricFamily, "input_seconds", "Stream time.", None),
    "evicted_contexts": (CounterMetricFamily, "evicted_contexts", "Contexts that PPM-Decay gave up.", None),
    "backlog": (GaugeMetricFamily, "backlog_events", "Events waiting to be delivered.", "sink"),
    "dropped": (CounterMetricFamily, "dropped_events", "Events that a full queue dropped.", "sink"),
}
"""For a key of the status: the metric's kind, name and help, and the label if the value is a table."""


class Metrics(Collector):
    def __init__(self, stream: str, status: Callable[[], dict[str, Any]]) -> None:
        self._stream, self._status = stream, status
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        shared: dict[str, Any] = {"namespace": "echoic", "registry": self._registry}
        self._events = Counter("events", "Events by type.", ["stream", "type"], **shared)
        self._changes = Counter("changes", "Regime changes.", ["stream", "signal", "direction"], **shared)
        self._lost = Counter("lost_input_seconds", "Input lost in gaps.", ["stream"], **shared).labels(stream)
        self._surprise = Histogram(
            "surprise_bits", "Noise-free information content.", ["stream"], buckets=SURPRISE_BUCKETS, **shared
        ).labels(stream)
        self._latency = Histogram(
            "latency_seconds", "From `decided` to the sinks.", ["stream"], buckets=LATENCY_BUCKETS, **shared
        ).labels(stream)
        for kind in ("onset", "surprise", "change", "bout", "gap"):
            self._events.labels(stream, kind)

    def count(self, events: Sequence[Event], latency: float) -> None:
        self._latency.observe(max(0.0, latency))
        for event in events:
            self._events.labels(self._stream, event.type).inc()
            if isinstance(event, Surprise) and event.ppm:
                self._surprise.observe(event.ppm.information_content_noise_free)
            elif isinstance(event, Change):
                self._changes.labels(self._stream, event.signal, event.direction).inc()
            elif isinstance(event, Gap):
                self._lost.inc(event.offset - event.onset)

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        for key, (kind, name, description, label) in STATUS_METRICS.items():
            if status.get(key) is None:
                continue
            family = kind(f"echoic_{name}", description, labels=["stream", *([label] if label else [])])
            for part, value in status[key].items() if label else [("", status[key])]:
                family.add_metric([self._stream, part], value)
            yield family

    @contextmanager
    def serve(self, settings: MetricsSettings) -> Iterator[str]:
        """Answers scrapes, and gives their URL."""
        port = free_port(settings.host, settings.port, 9464, "metrics.port")
        server, _ = start_http_server(port, settings.host, self._registry)
        try:
            yield f"http://{settings.host}:{port}/metrics"
        finally:
            server.shutdown()
            server.server_close()

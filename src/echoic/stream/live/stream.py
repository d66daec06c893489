"""One named stream of a live run: its pipeline, and all that it tells, does and keeps."""

import asyncio
import hashlib
import json
import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from echoic.blocks import Block, Lost
from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError, OutputError
from echoic.events import Decision, Event, Surprise, Trigger
from echoic.formats.reader import one_channel
from echoic.stream.actions.actor import Actor
from echoic.stream.live.health import InputMeter
from echoic.stream.live.metrics import Metrics
from echoic.stream.live.outlets import Outlets
from echoic.stream.live.recent import MOST_CHANGES, Recent
from echoic.stream.live.warm_up import warm_up
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.sources.base import Source
from echoic.stream.sources.microphone import Microphone
from echoic.stream.sources.replay import Replay
from echoic.stream.state.checkpoint import Checkpoints
from echoic.stream.state.clips import Clips
from echoic.stream.state.folder import stream_folder

COMMANDS = ("arm", "disarm", "reset", "freeze", "unfreeze", "trial")
DISARMED = "disarmed"

log = logging.getLogger(__name__)


class LiveStream:
    """The source's thread calls `attach` and `feed`. A lock keeps commands and checkpoints between blocks."""

    def __init__(self, settings: Settings, metrics: Metrics, *, arm: bool) -> None:
        self.settings, self.name, self.run = settings, settings.stream, uuid.uuid4().hex
        self.folder = stream_folder(settings.state, self.name)
        self._metrics, self._arm, self._loop = metrics, arm, asyncio.get_running_loop()
        self._lock = threading.RLock()
        self.state, self.error = "waiting", ""
        self.source: Source | None = None
        self.meter: InputMeter | None = None
        self.recent = Recent()
        self._clips: Clips | None = None
        self._checkpoints: Checkpoints | None = None
        self._last_sound = time.monotonic()
        self._silent_since: float | None = None
        self.outlets = Outlets(settings, self.folder, self.run, self.status)

    def attach(self, source: Source) -> None:
        settings, origin = self.settings, source.origin
        warm_up(settings, origin)
        self.pipeline = Pipeline(settings, origin, clock=source.clock, run=self.run)
        model_hash = hashlib.sha256(settings.model.read_bytes()).hexdigest() if settings.model else None
        if settings.state or (settings.preset == "birdsong" and not isinstance(source, Replay)):
            self._checkpoints = Checkpoints(self.pipeline, model_hash, self.folder, self._lock)
            self.recent.changes += self.outlets.log.latest_changes(MOST_CHANGES)
        self._actor = Actor(settings, source, self.outlets.mqtt, self._loop, self.outlets.record)
        self._actor.armed = self._arm and not (self.folder / DISARMED).exists()
        if self._arm and not self._actor.armed:
            log.warning("%s stays disarmed: send it `arm`, or delete %s", self.name, self.folder / DISARMED)
        if origin.kind == "audio":
            self.meter = InputMeter(origin.rate)
            self.meter.hear(np.zeros(0, np.float32))
            self._clips = Clips(settings.clips, self.folder, origin.rate) if settings.clips.of else None
        self._channel = settings.input.channel or (1 if isinstance(source, Microphone) else None)
        description = {
            "version": version("echoic"),
            "source": origin.name,
            "seed": settings.seed,
            "model_sha256": model_hash,
        }
        self.outlets.log.begin_run(
            self.run,
            time.time(),
            json.dumps(description | {"settings": self.pipeline.settings.model_dump(mode="json")}),
        )
        self.source, self.state, self.error = source, "listening", ""

    def feed(self, block: Block) -> None:
        with self._lock:
            if self.state != "listening":
                return
            try:
                if self.meter:
                    block = self._measure(block, self.meter)
                self._send(self.pipeline.push(block))
            except Exception as error:  # The other streams on this source go on.
                self.fail(error)

    def _measure(self, block: Block, meter: InputMeter) -> Block:
        if isinstance(block, np.ndarray):
            block = one_channel(block, self._channel) if block.ndim == 2 else block
            meter.hear(block)
            self.recent.hear(block, self.pipeline)
            if self._clips:
                self._clips.hear(block)
        elif self._clips and isinstance(block, Lost):
            self._clips.skip(block.seconds)
        if self._silent_since is not None and (not meter.silent_for or isinstance(block, Lost)):
            self._send(self.pipeline.report_silence(self._silent_since))
            self._silent_since = None
            meter.silent_for = min(meter.silent_for, self.settings.input.silent_after)
        elif (
            self._silent_since is None
            and meter.silent_for > self.settings.input.silent_after
            and self.is_watched
        ):
            self._silent_since = self.pipeline.front.now - meter.silent_for
        return block

    @property
    def is_watched(self) -> bool:
        """Whether digital silence is a fault. Between tones on a line input it is not."""
        return self.settings.preset == "birdsong" and not isinstance(self.source, Replay)

    def _send(self, events: Sequence[Event]) -> None:
        if events:
            assert self.source
            for event in events:
                if isinstance(event, Trigger):
                    self._actor.act(event, self.pipeline.reflexes)
                elif isinstance(event, Surprise) and event.ppm:
                    self._last_sound = time.monotonic()
            self.outlets.offer(events)
            if self.settings.output.lsl and self._actor.lsl:
                self._actor.lsl.offer(events)
            if self._clips:
                self._clips.offer(events)
            self.recent.offer(events, self.pipeline)
            self._metrics.count(
                self.name, events, time.perf_counter() - self.source.clock.moment(events[0].decided)
            )
        while self.pipeline.reflexes.withheld:
            self.outlets.record(self.pipeline.reflexes.withheld.popleft())

    def command(self, name: str) -> None:
        """One of `COMMANDS`, from any thread. It takes effect between two blocks."""
        with self._lock:
            if name not in COMMANDS:
                raise InputError(f"there is no command {name[:40]!r}: choose from {', '.join(COMMANDS)}")
            if self.state != "listening" and name != "disarm":
                raise InputError(f"the stream is {self.state}")
            if name in ("arm", "disarm"):
                self._set_armed(name == "arm")
            elif name in ("freeze", "unfreeze"):
                self.pipeline.expectation.frozen = name == "freeze"
            else:
                self._send(self.pipeline.reset() if name == "reset" else self.pipeline.new_trial())
            self.outlets.record(
                Decision(None, None, self.pipeline.front.now if self.source else 0.0, name, "command")
            )
        self._loop.call_soon_threadsafe(self.outlets.mqtt.announce)

    def _set_armed(self, armed: bool) -> None:
        self._arm = armed
        if self.source:
            self._actor.set_armed(armed)
        try:
            if armed:
                (self.folder / DISARMED).unlink(missing_ok=True)
            else:
                (self.folder / DISARMED).touch()
        except OSError as error:
            raise OutputError(f"done, but it will not outlast a restart: {error.strerror}") from None

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, EchoicError):
            log.error("a fault in echoic itself stopped %s", self.name, exc_info=error)
        self.state, self.error = "failed", str(error) or repr(error)
        self._loop.call_soon_threadsafe(self.outlets.mqtt.announce)

    def finish(self) -> None:
        with self._lock:
            if self.source and self.state == "listening":
                if self._silent_since is not None:
                    self._send(self.pipeline.report_silence(self._silent_since))
                if self.source.owes_gap:
                    missing = time.perf_counter() - self.source.clock.moment(self.pipeline.front.now)
                    self._send(self.pipeline.push(Lost(max(0.0, missing), "device")))
                self._send(self.pipeline.finish())
            self.state = "failed" if self.state == "failed" else "stopped"

    def chores(self, *, finished: bool = False) -> list[Callable[[], None]]:
        """What is due to be written. Each may wait for the disk."""
        due: list[Callable[[], None]] = [self.outlets.log.write] if self.outlets.log.has_news else []
        if (clips := self._clips) and clips.has_news:
            due.append(lambda: clips.write(finished=finished))
        is_working = self.source and self.state != "failed"
        if is_working and self._checkpoints and (finished or self._checkpoints.is_due):
            due.append(self._checkpoints.write)
        return due

    def close(self) -> None:
        if self.source:
            self._actor.close()
        self.outlets.log.close()

    @property
    def input_state(self) -> str:
        if self.source is None or self.source.is_lost:
            return "lost"
        return self.meter.state(self.settings.input.silent_after) if self.meter else "ok"

    def status(self) -> dict[str, Any]:
        failures = (part.failure for part in (self.outlets.log, self._checkpoints, self._clips) if part)
        status = {
            "schema": 1,
            "type": "status",
            "stream": self.name,
            "source": self.source.origin.name if self.source else self.settings.source,
            "run": self.run,
            "state": self.state,
            "error": self.error or None,
            "utc": datetime.now(UTC),
            "preset": self.settings.preset,
            "input": self.input_state,
            "armed": bool(self.source and self._actor.armed),
            "disk_error": next(filter(None, failures), None),
            "seconds_since_sound": time.monotonic() - self._last_sound,
            "dropped_clips": self._clips and self._clips.dropped,
            **self.outlets.status(),
        }
        if self.source is None:
            return status
        pipeline = self.pipeline
        return status | {
            "time": pipeline.front.now,
            "level_db": self.meter and self.meter.level_db,
            "noise_floor_db": getattr(pipeline.front.segmenter, "noise_floor_db", None),
            "frozen": pipeline.expectation.frozen,
            "evicted_contexts": pipeline.expectation.labels.model.evictions,
            **pipeline.regime.status(pipeline.model_time),
        }

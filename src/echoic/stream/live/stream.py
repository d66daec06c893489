"""One named stream of a live run: it puts the parts together, and keeps their threads apart."""

import asyncio
import json
import logging
import threading
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import cast

from pydantic import SecretStr

from echoic.blocks import Block
from echoic.commands import (
    Arm,
    Command,
    Disarm,
    Freeze,
    Mask,
    Reference,
    Reload,
    Reset,
    Rule,
    Trial,
    Unfreeze,
)
from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError, OutputError
from echoic.events import Decision
from echoic.stream.actions.actor import Actor
from echoic.stream.live.arming import Arming, check_armable
from echoic.stream.live.fan_out import FanOut
from echoic.stream.live.metrics import Metrics
from echoic.stream.live.outlets import Outlets
from echoic.stream.live.recent import MOST_CHANGES, Recent
from echoic.stream.live.rule_book import Reread, RuleBook, as_keys, differing
from echoic.stream.live.session import Session
from echoic.stream.live.status import InputState, Status, StreamState
from echoic.stream.live.warm_up import warm_up
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.pipeline.fitted import hash_of
from echoic.stream.segment.registry import kind_of
from echoic.stream.sources.base import Source
from echoic.stream.sources.replay import Replay
from echoic.stream.state.checkpoint import Checkpoints
from echoic.stream.state.clips import Clips
from echoic.stream.state.folder import stream_folder
from echoic.stream.state.recorder import Recorder
from echoic.stream.state.tape import Keeper

log = logging.getLogger(__name__)


class LiveStream:
    """The source's thread calls `attach` and `feed`. A lock keeps commands and checkpoints between blocks."""

    def __init__(
        self, given: Settings, metrics: Metrics, *, arm: bool, broker: SecretStr | None, reread: Reread | None
    ) -> None:
        """`broker` is the embedded one, for settings that name none."""
        self.name, self.run = given.stream, uuid.uuid4().hex
        self.folder = stream_folder(given.state, self.name)
        self._book, self._changing = RuleBook(given, self.folder, reread), threading.Lock()
        mqtt, is_embedded = (
            given.mqtt.model_copy(update={"url": given.mqtt.url or broker}),
            not given.mqtt.url,
        )
        self.settings = settings = given.model_copy(update={"mqtt": mqtt, "rules": self._book.rules})
        self.state: StreamState = "waiting"
        self.error = ""
        self.session: Session | None = None
        self.recent = Recent()
        self.outlets = Outlets(settings, self.folder, self.run, self.status, is_embedded=is_embedded)
        self._arming = Arming(self.name, self.folder, wanted=arm)
        self._checkpoints: Checkpoints | None = None
        self._metrics, self._loop, self._lock = metrics, asyncio.get_running_loop(), threading.RLock()
        self._started = time.monotonic()

    @property
    def source(self) -> Source | None:
        return self.session.source if self.session else None

    @property
    def keepers(self) -> list[Keeper]:
        return self.session.fan_out.keepers if self.session else []

    @property
    def shortfall(self) -> str:
        """Of recordings, once the run has ended."""
        recorder = self.session.fan_out.recorder if self.session else None
        return f"{recorder.dropped} bouts could not be saved" if recorder and recorder.dropped else ""

    @property
    def time(self) -> float:
        return self.session.pipeline.time if self.session else 0.0

    @property
    def input_state(self) -> InputState:
        return self.session.input_state if self.session else "lost"

    @property
    def has_long_been_silent(self) -> bool:
        return bool(self.session and self.session.silence and self.session.silence.is_long)

    def attach(self, source: Source, *, is_shared: bool) -> None:
        settings, origin, outlets = self.settings, source.origin, self.outlets
        if self._arming.is_wanted:
            check_armable(settings, origin)
        warm_up(settings, origin)
        pipeline = Pipeline(settings, origin, clock=source.clock, run=self.run)
        model_hash = hash_of(settings.model) if settings.model else None
        is_ambient = kind_of(settings).is_ambient and not isinstance(source, Replay)
        if settings.state or is_ambient:
            self._checkpoints = Checkpoints(pipeline, model_hash, self.folder, self._lock)
            self.recent.changes += outlets.log.latest_changes(MOST_CHANGES)
        has_clips = origin.kind == "audio" and settings.clips.of
        recorder = (
            Recorder(settings, source, lambda: self._arming.is_armed) if settings.recorder.folder else None
        )
        fan_out = FanOut(
            pipeline=pipeline,
            clock=source.clock,
            actor=Actor(settings, source, outlets.mqtt, self._loop, outlets, pipeline.mask),
            outlets=outlets,
            clips=Clips(settings.clips, self.folder, origin.rate) if has_clips else None,
            recorder=recorder,
            recent=self.recent,
            metrics=self._metrics,
        )
        self._arming.govern(fan_out.actor)
        outlets.begin_run(pipeline.settings, origin.name, model_hash)
        self.session, self.state, self.error = (
            Session(source, fan_out, is_ambient=is_ambient, is_shared=is_shared),
            "listening",
            "",
        )

    def feed(self, block: Block) -> None:
        with self._lock:
            if self.session and self.state == "listening":
                try:
                    self.session.feed(block)
                except Exception as error:  # The other streams on this source go on.
                    self.fail(error)

    def command(self, command: Command) -> None:
        """From any thread. It takes effect between two blocks."""
        if not isinstance(command, Disarm) and self.state != "listening":
            raise InputError(f"the stream is {self.state}")
        if isinstance(command, Rule | Reload):
            with self._changing:
                self._change_rules(command)
            return
        with self._lock:
            try:
                if isinstance(command, Disarm):
                    self._arming.set(False)
                elif self.session:
                    self._obey(command, self.session)
            except OutputError:  # It has taken effect, and only its marker is missing.
                self._note(command)
                raise
            self._note(command)

    def _change_rules(self, command: Rule | Reload) -> None:
        """Sounds are loaded, and the change is written, while listening goes on."""
        assert self.session
        pipeline, actor, before = self.session.pipeline, self.session.fan_out.actor, self._book.rules
        settings = self.settings.model_copy(update={"rules": (rules := self._book.asked_by(command))})
        if self._arming.is_wanted:
            check_armable(settings, pipeline.origin)
        plans = actor.plans_for(rules)
        with self._lock:
            pipeline.change_rules(rules)
            self.settings, actor.plans = settings, plans
            for name in differing(before, rules):
                self.outlets.record(
                    Decision(name, None, self.time, "changed", json.dumps(as_keys(rules.get(name))))
                )
            self._note(command)
        self._book.keep(rules, is_reloaded=isinstance(command, Reload))

    def _note(self, command: Command) -> None:
        self.outlets.record(Decision(None, None, self.time, command.name, "command"))
        self._loop.call_soon_threadsafe(self.outlets.mqtt.announce)

    def _obey(self, command: Command, session: Session) -> None:
        pipeline = session.pipeline
        match command:
            case Arm():
                check_armable(self.settings, pipeline.origin)
                self._arming.set(True)
            case Freeze() | Unfreeze():
                pipeline.freeze(isinstance(command, Freeze))
            case Reset():
                session.fan_out.send(pipeline.reset())
            case Trial():
                session.fan_out.send(pipeline.new_trial())
            case Reference():
                pipeline.mark_reference()
            case Mask(seconds):
                pipeline.mask(pipeline.time, pipeline.time + seconds)

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, EchoicError):
            log.error("a fault in echoic itself stopped %s", self.name, exc_info=error)
        self.state, self.error = "failed", str(error) or repr(error)
        if self.session:
            self.session.fan_out.actor.set_armed(False)
        self._loop.call_soon_threadsafe(self.outlets.mqtt.announce)

    def finish(self) -> None:
        with self._lock:
            if self.session and self.state == "listening":
                self.session.finish()
            self.state = "failed" if self.state == "failed" else "stopped"

    def chores(self, *, finished: bool = False) -> list[Callable[[], None]]:
        """What is due to be written. Each may wait for the disk."""
        due: list[Callable[[], None]] = [self.outlets.log.write] if self.outlets.log.has_news else []
        due += [partial(keeper.write, finished=finished) for keeper in self.keepers if keeper.has_news]
        is_working = self.session and self.state != "failed"
        if is_working and self._checkpoints and (finished or self._checkpoints.is_due):
            due.append(self._checkpoints.write)
        return due

    def close(self) -> None:
        if self.session:
            self.session.fan_out.actor.close()
        self.outlets.log.close()

    def status(self) -> Status:
        session = self.session
        failures = (part.failure for part in (self.outlets.log, self._checkpoints, *self.keepers) if part)
        last_song = session.fan_out.last_song if session else self._started
        status = Status(
            schema=1,
            type="status",
            stream=self.name,
            source=session.source.origin.name if session else self.settings.source,
            run=self.run,
            state=self.state,
            error=self.error or None,
            utc=datetime.now(UTC),
            preset=self.settings.preset,
            input=self.input_state,
            armed=self._arming.is_armed,
            disk_error=next(filter(None, failures), None),
            seconds_since_sound=time.monotonic() - (session.fan_out.last_sound if session else self._started),
            seconds_since_song=time.monotonic() - last_song if kind_of(self.settings).is_song else None,
            dropped_clips=sum(keeper.dropped for keeper in self.keepers) if self.keepers else None,
            **self.outlets.status(),  # type: ignore[typeddict-item]
        )
        if session is None:
            return status
        level_db = session.meter.level_db if session.meter else None
        return cast(Status, {**status, **session.pipeline.status(), "level_db": level_db})

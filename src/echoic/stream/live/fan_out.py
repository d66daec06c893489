"""Hands a live pipeline's events to all that want them, the most urgent first."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from echoic.events import Bout, Change, Event, Surprise, Trigger
from echoic.stream.actions.actor import Actor
from echoic.stream.clock import StreamClock
from echoic.stream.live.metrics import Metrics
from echoic.stream.live.outlets import Outlets
from echoic.stream.live.recent import Recent
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.state.clips import Clips
from echoic.stream.state.recorder import Recorder
from echoic.stream.state.tape import Keeper

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class FanOut:
    pipeline: Pipeline
    clock: StreamClock
    actor: Actor
    outlets: Outlets
    clips: Clips | None
    recorder: Recorder | None
    recent: Recent
    metrics: Metrics
    last_sound: float = field(default_factory=time.monotonic)
    last_song: float = field(default_factory=time.monotonic)

    @cached_property
    def keepers(self) -> list[Keeper]:
        return [keeper for keeper in (self.clips, self.recorder) if keeper]

    def send(self, events: Sequence[Event]) -> None:
        settings = self.pipeline.settings
        if events:
            for event in events:
                if isinstance(event, Trigger):
                    self.actor.act(event)
                elif isinstance(event, Surprise) and event.ppm:
                    self.last_sound = time.monotonic()
                    if self.pipeline.is_singing:
                        self.last_song = self.last_sound
                elif isinstance(event, Bout) and event.kind == "song":  # It may have ended in this block.
                    self.last_song = self.last_sound
            self.outlets.offer(events)
            if settings.output.lsl and self.actor.lsl:
                self.actor.lsl.offer(events)
            for change in (event for event in events if isinstance(event, Change)):
                log.info("%s: %s", settings.stream, change.summary)
            self.recent.offer(events, self.pipeline)
            self.metrics.count(
                settings.stream, events, time.perf_counter() - self.clock.moment(events[0].decided)
            )
        withheld = self.pipeline.take_withheld()
        for decision in withheld:
            self.outlets.record(decision)
        if events or withheld:
            for keeper in self.keepers:
                keeper.offer([*withheld, *events])

"""What a live stream keeps for those who look at it."""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from echoic.compiled import Samples
from echoic.events import Change, Event, Gap, Surprise, Trigger
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.ring import SampleRing

SHOWN_SECONDS = 10.0
LINGER_SECONDS = 30.0
MOST_EVENTS, MOST_CHANGES = 1000, 20


class Seen(NamedTuple):
    event: Event
    statistic: float
    threshold: float


class Recent:
    """Changes are always kept. Sound and other events are kept only while someone looks."""

    def __init__(self) -> None:
        self.changes: deque[Change] = deque(maxlen=MOST_CHANGES)
        self.seen: deque[Seen] = deque(maxlen=MOST_EVENTS)
        self.ring: SampleRing | None = None
        self._until = 0.0

    def look(self) -> None:
        self._until = time.monotonic() + LINGER_SECONDS

    def hear(self, samples: Samples, pipeline: Pipeline) -> None:
        """Call it before the pipeline has these samples."""
        if time.monotonic() > self._until:
            self.ring = None
            return
        position = round(pipeline.time * pipeline.origin.rate)
        self.ring = self.ring or SampleRing(round((SHOWN_SECONDS + 1) * pipeline.origin.rate), position)
        if position > self.ring.position:
            self.ring.skip(position - self.ring.position)
        self.ring.hear(samples)

    def offer(self, events: Sequence[Event], pipeline: Pipeline) -> None:
        looked_at = time.monotonic() <= self._until
        for event in events:
            if isinstance(event, Change):
                self.changes.append(event)
                self.seen.append(Seen(event, event.statistic, event.threshold))
            elif looked_at and isinstance(event, Surprise | Trigger | Gap):
                self.seen.append(Seen(event, *pipeline.change_statistic()))

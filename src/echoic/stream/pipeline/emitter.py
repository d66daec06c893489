"""Gives each of a pipeline's events its identity, number and time, and keeps it until it is handed out."""

from datetime import datetime, timedelta
from typing import Any, TypeVar

from msgspec.structs import replace

from echoic.blocks import Origin
from echoic.events import Event
from echoic.stream.clock import StreamClock

Kind = TypeVar("Kind", bound=Event)


class Emitter:
    def __init__(self, stream: str, run: str, origin: Origin, clock: StreamClock | None) -> None:
        self.stream, self.run, self.origin, self._clock = stream, run, origin, clock
        self._events: list[Event] = []
        self._seq = 0

    def utc(self, time: float) -> datetime | None:
        if self._clock:
            return self._clock.utc(time)
        return self.origin.start + timedelta(seconds=time) if self.origin.start else None

    def emit(self, kind: type[Kind], decided: float, /, **fields: Any) -> Kind:
        if utc := self.utc(decided):
            fields["utc"] = utc
        event = kind(
            stream=self.stream,
            source=self.origin.name,
            run=self.run,
            seq=self._seq,
            decided=decided,
            **fields,
        )
        self._seq += 1
        self._events.append(event)
        return event

    def amend(self, latest: Kind, **fields: Any) -> Kind:
        """For fields that are made from the rest of the event."""
        self._events[-1] = amended = replace(latest, **fields)
        return amended

    def drain(self) -> list[Event]:
        events, self._events = self._events, []
        return events

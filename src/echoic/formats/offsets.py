"""Joins each tone with the event that tells of its end."""

from collections.abc import Iterable, Iterator

from msgspec import UNSET
from msgspec.structs import replace

from echoic.events import Bout, Decision, Event, Offset, Onset, Surprise


def with_offsets(events: Iterable[Event | Decision]) -> Iterator[Event | Decision]:
    """Each tone's `surprise` gets the offset, and the viewpoints, that came after it."""
    held: list[Event | Decision] = []
    for event in events:
        if (
            held
            and isinstance(event, Offset)
            and isinstance(tone := held[0], Surprise)
            and tone.index == event.index
        ):
            seen = {**(tone.viewpoints or {}), **(event.viewpoints or {})}
            duration = {"duration": event.offset - tone.onset}
            held[0] = replace(
                tone, offset=event.offset, viewpoints=seen or UNSET, features=tone.features | duration
            )
        if isinstance(event, Onset | Surprise | Offset | Bout):
            yield from held
            held.clear()
        if held or (isinstance(event, Surprise) and event.offset is None):
            held.append(event)
        else:
            yield event
    yield from held

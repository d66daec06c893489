"""Reads events back, from a file of JSON Lines or from a stream's own log."""

import codecs
import math
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import AnyEvent, Decision
from echoic.stream.state.event_log import read_log
from echoic.stream.state.folder import stream_folder

Logged = AnyEvent | Decision


class _Status(msgspec.Struct, tag_field="type", tag="status"):
    """A subscriber saves these among the events."""


_decode = msgspec.json.Decoder(Logged | _Status).decode


def logged_events(
    file: Path | None, settings: Settings, since: str | None, until: str | None
) -> Iterator[Logged]:
    """Without a file, those of the stream that the settings name. An event with no date is in any range."""
    first, last = _parse_time(since, -math.inf), _parse_time(until, math.inf)
    if file:
        events = _decoded(_lines(file), f"{file}: line")
        return (event for event in events if not event.utc or first <= event.utc.timestamp() < last)
    entries = read_log(stream_folder(settings.state, settings.stream), first, last)
    return _decoded(((entry.id, entry.payload) for entry in entries), "the log's entry")


def _parse_time(text: str | None, otherwise: float) -> float:
    """ISO 8601, in local time unless it states an offset."""
    try:
        return datetime.fromisoformat(text).timestamp() if text else otherwise
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{text!r} is not a time: write it as 2027-03-01 or 2027-03-01T06:00Z") from None


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if text := line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, text


def _decoded(texts: Iterator[tuple[int, bytes]], place: str) -> Iterator[Logged]:
    for number, text in texts:
        try:
            event = _decode(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"{place} {number} is not one of echoic's events in UTF-8 ({error})") from None
        if not isinstance(event, _Status):
            yield event

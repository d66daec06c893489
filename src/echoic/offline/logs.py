"""Reads events back, from a file of JSON Lines or from a stream's own log."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.formats.event_lines import Logged, decoded, read_json_lines
from echoic.stream.state.event_log import read_log, read_runs
from echoic.stream.state.folder import stream_folder


def logged_events(
    file: Path | None, settings: Settings, since: str | None, until: str | None
) -> Iterator[Logged]:
    """Without a file, those of the stream that the settings name. An event with no date is in any range."""
    first, last = _parse_time(since, -math.inf), _parse_time(until, math.inf)
    if file:
        wanted = (None, settings.stream) if "stream" in settings.model_fields_set else ()
        events = (event for event in read_json_lines(file) if not wanted or event.stream in wanted)
        return (event for event in events if not event.utc or first <= event.utc.timestamp() < last)
    entries = read_log(stream_folder(settings.state, settings.stream), first, last)
    return decoded(((entry.id, entry.payload) for entry in entries), "the log's entry")


def logged_rules(file: Path | None, settings: Settings) -> dict[str, Rule]:
    """Those of the settings, and for a stream's log the others as each last began a run."""
    logged: dict[str, Rule] = {}
    for description in [] if file else read_runs(stream_folder(settings.state, settings.stream)):
        with suppress(ValueError, KeyError):
            rules = json.loads(description)["settings"]["rules"]
            logged |= {name: Rule.model_validate(keys) for name, keys in rules.items()}
    return logged | settings.rules


def _parse_time(text: str | None, otherwise: float) -> float:
    """ISO 8601, in local time unless it states an offset."""
    try:
        return datetime.fromisoformat(text).timestamp() if text else otherwise
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{text!r} is not a time: write it as 2027-03-01 or 2027-03-01T06:00Z") from None

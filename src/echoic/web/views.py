"""What the page is told about each stream."""

from typing import Any

import numpy as np

from echoic.display.spectrogram import ROWS, Spectrogram
from echoic.events import Change, Gap, Surprise, Trigger
from echoic.stream.live.recent import SHOWN_SECONDS, Seen
from echoic.stream.live.status import is_healthy
from echoic.stream.live.stream import LiveStream
from echoic.stream.pipeline.summary import summary_of
from echoic.stream.state.clips import clip_path

COLUMN_SECONDS = 0.01
FAINTEST_DB = -140


def overview(streams: list[LiveStream]) -> list[dict[str, Any]]:
    """The troubled streams come first."""
    return sorted(map(_summary, streams), key=lambda summary: not summary["troubled"])


def _summary(stream: LiveStream) -> dict[str, Any]:
    status, changes = stream.status(), list(stream.recent.changes)
    troubled = not is_healthy(status) or status["input"] == "clipping"
    return {**status, "troubled": troubled, "last_change": changes[-1].utc if changes else None}


def detail(stream: LiveStream, seq: int, column: int) -> dict[str, Any]:
    """The events from `seq` on, and the spectrogram from `column` on."""
    stream.recent.look()
    changes = [
        {
            "run": change.run,
            "seq": change.seq,
            "utc": change.utc,
            "text": summary_of(change),
            "clip": clip_path(stream.folder, change).is_file(),
        }
        for change in reversed(list(stream.recent.changes))
    ]
    return {
        "status": _summary(stream),
        "kind": stream.source.origin.kind if stream.source else None,
        "changes": changes,
        "events": [_mark(seen) for seen in list(stream.recent.seen) if seen.event.seq >= seq],
        "spectrogram": _columns(stream, column),
    }


def _mark(seen: Seen) -> dict[str, Any]:
    event = seen.event
    assert isinstance(event, Surprise | Change | Trigger | Gap)
    mark = {"seq": event.seq, "type": event.type, "onset": event.onset}
    if isinstance(event, Surprise):
        mark |= {"label": event.label, "pitch": event.features.get("pitch")}
        mark["bits"] = event.ppm and event.ppm.information_content_noise_free
    if isinstance(event, Surprise | Gap):
        mark["offset"] = event.offset
    return mark | {"statistic": seen.statistic, "threshold": seen.threshold}


def _columns(stream: LiveStream, first: int) -> dict[str, Any] | None:
    if (ring := stream.recent.ring) is None or stream.session is None:
        return None
    rate = stream.session.pipeline.origin.rate
    view = Spectrogram(stream.session.pipeline.settings, rate, COLUMN_SECONDS)
    first = max(first, round((ring.position - SHOWN_SECONDS * rate) / view.hop), 0)
    levels = view.decibels(ring.read(first * view.hop, ring.position))
    return {
        "first": first,
        "rows": ROWS,
        "row_hz": view.row_hz,
        "column_seconds": view.hop / rate,
        "centre_seconds": view.window / 2 / rate,
        "levels": np.clip(levels - FAINTEST_DB, 0, 255).astype(np.uint8).tobytes(),
    }

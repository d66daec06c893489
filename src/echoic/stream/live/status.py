"""How a live stream stands, as it is published."""

from datetime import datetime
from typing import Literal, TypedDict

InputState = Literal["ok", "lost", "silent", "clipping"]
StreamState = Literal["waiting", "listening", "failed", "stopped"]


class OutletStatus(TypedDict):
    broker_connected: bool
    backlog: dict[str, int]
    dropped: dict[str, int]
    stale_events: int
    log_quota_used: float


class _WithSource(TypedDict, total=False):
    """These are missing while the stream waits for its device."""

    time: float
    level_db: float | None
    noise_floor_db: float | None
    frozen: bool
    evicted_contexts: int
    warming_up: bool
    budget_events: float
    budget_days: float | None


class Status(OutletStatus, _WithSource):
    """A live stream's status, with the keys that the page on events lists."""

    schema: Literal[1]
    type: Literal["status"]
    stream: str
    source: str | None
    run: str
    state: StreamState
    error: str | None
    utc: datetime
    preset: str
    input: InputState
    armed: bool
    disk_error: str | None
    seconds_since_sound: float
    seconds_since_song: float | None
    dropped_clips: int | None


def is_healthy(status: Status) -> bool:
    working = status["state"] == "listening" and status["input"] in ("ok", "clipping")
    return working and status["broker_connected"] and not status["disk_error"]

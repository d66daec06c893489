"""Records the sound around bouts, changes and triggers, under a quota."""

import io
import logging
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from echoic.compiled import Samples
from echoic.config.outputs import ClipSettings
from echoic.events import Bout, Change, Event, Trigger
from echoic.stream.ring import SampleRing

FOLDER = "clips"
MOST_WAITING = 100
SPARE_SECONDS = 10.0

log = logging.getLogger(__name__)


def clip_path(folder: Path, event: Event) -> Path:
    """Where a stream's folder has the event's clip, if one was recorded."""
    return folder / FOLDER / _name(event)


def _name(event: Event) -> str:
    return f"{event.utc:%Y%m%dT%H%M%S.%f}Z-{event.run[:8]}-{event.seq}-{event.type}.flac"


class Clip(NamedTuple):
    name: str
    first: int
    last: int


class Clips:
    """The pipeline's thread calls `hear`, `skip` and `offer`. Another calls `write`, which may wait."""

    def __init__(self, settings: ClipSettings, folder: Path, rate: int) -> None:
        self._settings, self._folder, self._rate = settings, folder / FOLDER, rate
        self._ring = SampleRing(round((settings.longest + SPARE_SECONDS) * rate))
        self._waiting: deque[Clip] = deque()
        self._files = deque((path, path.stat().st_size) for path in sorted(self._folder.glob("*.flac")))
        self._bytes = sum(size for _, size in self._files)
        self.dropped = 0
        self.failure: str | None = None

    def hear(self, samples: Samples) -> None:
        self._ring.hear(samples)

    def skip(self, seconds: float) -> None:
        self._ring.skip(round(seconds * self._rate))

    def offer(self, events: Sequence[Event]) -> None:
        settings = self._settings
        for event in events:
            if isinstance(event, Bout | Change | Trigger) and event.type in settings.of:
                start = event.change_onset if isinstance(event, Change) else event.onset
                end = (event.offset if isinstance(event, Bout) else event.decided) + settings.after
                first = max(0.0, start - settings.before, end - settings.longest)
                name = _name(event)
                if len(self._waiting) < MOST_WAITING:
                    self._waiting.append(Clip(name, round(first * self._rate), round(end * self._rate)))
                else:
                    self.dropped += 1

    @property
    def has_news(self) -> bool:
        return bool(self._waiting)

    def write(self, *, finished: bool = False) -> None:
        while self._waiting and (finished or self._waiting[0].last <= self._ring.position):
            name, first, last = self._waiting.popleft()
            samples = self._ring.read(first, last)
            if not self._ring.holds(first):  # Overwritten while the disk was slow.
                self.dropped += 1
            else:
                self._store(self._folder / name, np.clip(np.nan_to_num(samples), -1, 1))

    def _store(self, path: Path, samples: Samples) -> None:
        encoded = io.BytesIO()
        soundfile.write(encoded, samples, self._rate, "PCM_24", format="FLAC")
        try:
            while self._files and self._bytes + len(encoded.getbuffer()) > self._settings.quota_mb * 1e6:
                oldest, size = self._files.popleft()
                self._bytes -= size
                oldest.unlink(missing_ok=True)
            self._folder.mkdir(exist_ok=True)
            self._files.append((path, path.write_bytes(encoded.getbuffer())))
            self._bytes, self.failure = self._bytes + self._files[-1][1], None
        except OSError as error:
            if path.is_file():
                path.unlink()
            if not self.failure:
                log.warning(
                    "recording has stopped, as %s cannot be written: %s", self._folder, error.strerror
                )
            self.dropped, self.failure = self.dropped + 1, error.strerror

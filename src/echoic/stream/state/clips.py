"""Records the sound around bouts, changes and triggers, in the stream's own folder."""

import io
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import soundfile

from echoic.compiled import Samples
from echoic.config.outputs import ClipSettings
from echoic.events import NOISE, Bout, Change, Decision, Event, Surprise, Trigger
from echoic.formats.writing import drafted
from echoic.stream.state.tape import LONGEST_SECONDS, SLACK_SECONDS, Cut, Keeper

FOLDER = "clips"


def clip_path(folder: Path, event: Event) -> Path:
    """Where a stream's folder has the event's clip, if one was recorded."""
    return folder / FOLDER / _name(event)


def _name(event: Event) -> str:
    return f"{event.utc:%Y%m%dT%H%M%S.%f}Z-{event.run[:8]}-{event.seq}-{event.type}.flac"


class Clip(NamedTuple):
    name: str
    start: float
    end: float


class Clips(Keeper):
    def __init__(self, settings: ClipSettings, folder: Path, rate: int) -> None:
        super().__init__(rate)
        self._settings, self._folder = settings, folder / FOLDER
        self._reach = max(settings.longest * ("change" in settings.of), settings.before + SLACK_SECONDS)
        self._unfinished: list[Clip] = []
        self._bout_onset: float | None = None
        self._files = deque((path, path.stat().st_size) for path in sorted(self._folder.glob("*.flac")))
        self._bytes = sum(size for _, size in self._files)

    def hear(self, position: int, heard: Samples, frames: Samples) -> None:
        now, needed = position / self._rate, [clip.start for clip in self._unfinished]
        if self._bout_onset is not None:
            needed.append(max(self._bout_onset - self._settings.before, now - LONGEST_SECONDS))
        self._hold(position, heard, min([now - self._reach, *needed]))
        self._finish(self._position / self._rate)

    def offer(self, events: Sequence[Event | Decision]) -> None:
        settings = self._settings
        for event in events:
            if isinstance(event, Surprise) and event.label != NOISE and "bout" in settings.of:
                self._bout_onset = event.onset if self._bout_onset is None else self._bout_onset
            elif isinstance(event, Bout | Change | Trigger) and event.type in settings.of:
                end = (event.offset if isinstance(event, Bout) else event.decided) + settings.after
                start = event.onset - settings.before
                if isinstance(event, Change):
                    start = max(event.change_onset - settings.before, end - settings.longest)
                self._bout_onset = None if isinstance(event, Bout) else self._bout_onset
                self._unfinished.append(Clip(_name(event), start, end))
        self._finish(self._position / self._rate)

    @property
    def has_news(self) -> bool:
        return bool(self._writes or self._unfinished)

    def write(self, *, finished: bool = False) -> None:
        if finished:
            self._finish(float("inf"))
        super().write()

    def _finish(self, now: float) -> None:
        for clip in [clip for clip in self._unfinished if clip.end <= now]:
            self._unfinished.remove(clip)
            self._queue(partial(self._store, self._folder / clip.name, self._cut(clip.start, clip.end)))

    def _store(self, path: Path, cut: Cut) -> None:
        soundfile.write(encoded := io.BytesIO(), cut.samples(), self._rate, "PCM_24", format="FLAC")
        size, quota = len(encoded.getbuffer()), self._settings.quota_mb
        while quota and self._files and self._bytes + size > quota * 1e6:
            oldest, freed = self._files.popleft()
            self._bytes -= freed
            oldest.unlink(missing_ok=True)
        self._folder.mkdir(exist_ok=True)
        with drafted(path) as draft:
            draft.write_bytes(encoded.getbuffer())
        self._files.append((path, size))
        self._bytes += size

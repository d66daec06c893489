"""Saves each bout whole, in a folder for its day, with an annotation of its labels and triggers."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import soundfile

from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.errors import OutputError, SettingsError
from echoic.events import NOISE, Bout, Decision, Event, Gap, Surprise, Trigger
from echoic.formats.cells import write_table
from echoic.formats.writing import drafted
from echoic.stream.sources.base import Source
from echoic.stream.state.folder import stream_folder
from echoic.stream.state.tape import LONGEST_SECONDS, SLACK_SECONDS, Cut, Keeper

COLUMNS = (
    "onset_s",
    "offset_s",
    "label",
    "rule",
    "outcome",
    "value",
    "limit",
    "stimulus",
    "due_s",
    "run",
    "index",
)

Judged = tuple[str, Trigger | Decision]
"""The outcome, and the match that had it."""


class Recorder(Keeper):
    def __init__(self, settings: Settings, source: Source, is_armed: Callable[[], bool]) -> None:
        if source.origin.kind != "audio":
            raise SettingsError(f"recorder.folder saves sound, and {source.origin.name} has none")
        super().__init__(source.origin.rate)
        self._settings, self._clock, self._is_armed = settings.recorder, source.clock, is_armed
        self._folder = stream_folder(settings.recorder.folder, settings.stream)
        self._further = [channel - 1 for channel in settings.recorder.channels]
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot record in {self._folder}: {error.strerror}") from None
        self._sounds: list[Surprise] = []
        """From the open bout's first."""
        self._judged: defaultdict[int | None, list[Judged]] = defaultdict(list)
        self._latest: tuple[datetime, int] | None = None
        """The last recording's start, as a time and as a sample."""
        self._earliest = 0.0
        """A recording holds nothing of the bout before it, nor of lost input."""

    def hear(self, position: int, heard: Samples, frames: Samples) -> None:
        now = position / self._rate
        if self._sounds and now - self._sounds[0].onset > LONGEST_SECONDS:  # It goes on in the next file.
            self._save(_end_of(self._sounds[-1]))
        since = self._sounds[0].onset if self._sounds else now - SLACK_SECONDS
        block = np.column_stack([heard, frames[:, self._further]]) if self._further else heard
        self._hold(position, block, since - self._settings.margin)

    def offer(self, events: Sequence[Event | Decision]) -> None:
        for event in events:
            if isinstance(event, Decision):
                self._judged[event.index].append((event.outcome, event))
            elif isinstance(event, Trigger):
                outcome = "catch" if event.catch else "trigger" if self._is_armed() else "disarmed"
                self._judged[event.index].append((outcome, event))
            elif isinstance(event, Surprise) and (self._sounds or event.label != NOISE):
                self._sounds.append(event)
            elif isinstance(event, Gap) and event.cause != "silent":
                self._earliest = event.offset
            elif isinstance(event, Bout) and self._sounds:
                if event.kind != "calls" or self._settings.calls:
                    self._save(min(event.offset + self._settings.margin, event.decided))
                self._let_go(event.offset)

    def _let_go(self, until: float) -> None:
        last = self._sounds[-1].index if self._sounds else -1
        self._judged = defaultdict(list, {key: own for key, own in self._judged.items() if (key or 0) > last})
        self._sounds, self._earliest = [], until

    def _save(self, end: float) -> None:
        cut = self._cut(max(self._sounds[0].onset - self._settings.margin, self._earliest), end)
        rows = list(self._rows(cut.first / self._rate, end))
        start = self._clock.utc(cut.first / self._rate)
        if self._latest and start <= self._latest[0]:  # The input comes faster than it was heard.
            start = self._latest[0] + timedelta(seconds=(cut.first - self._latest[1]) / self._rate)
        self._latest = start, cut.first
        self._queue(partial(self._store, start.astimezone(), cut, rows))
        self._let_go(end)

    def _rows(self, start: float, end: float) -> Iterator[Sequence[object]]:
        """Where several rules met one sound, each cell lists them all."""
        for sound in (sound for sound in self._sounds if sound.onset < end):
            matches = [_facts(*judged, start) for judged in self._judged.get(sound.index, ())] or [[""] * 6]
            times = (f"{max(0.0, min(time, end) - start):.6f}" for time in (sound.onset, _end_of(sound)))
            cells = [";".join(column) for column in zip(*matches, strict=True)]
            yield *times, sound.label, *map(_number_or_text, cells), sound.run, sound.index

    def _store(self, start: datetime, cut: Cut, rows: Sequence[Sequence[object]]) -> None:
        (day := self._folder / f"{start:%Y-%m-%d}").mkdir(parents=True, exist_ok=True)
        name = f"{self._folder.name}_{start:%Y%m%dT%H%M%S.%f%z}"
        # libsndfile would scale by one step less than it reads with.
        whole = np.minimum(np.rint(cut.samples() * 2**23), 2**23 - 1).astype(np.int32) << 8
        soundfile.write(encoded := io.BytesIO(), whole, self._rate, "PCM_24", format="WAV")
        with drafted(day / f"{name}.wav") as draft:
            draft.write_bytes(encoded.getbuffer())
        with drafted(day / f"{name}.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
            write_table(file, COLUMNS, rows)


def _end_of(sound: Surprise) -> float:
    return sound.decided if sound.offset is None else sound.offset


def _facts(outcome: str, match: Trigger | Decision, start: float) -> list[str]:
    stimulus, due = (
        (match.stimulus, round(match.due - start, 6)) if isinstance(match, Trigger) else (None, None)
    )
    return [
        "" if fact is None else str(fact)
        for fact in (match.rule, outcome, match.value, match.limit, stimulus, due)
    ]


def _number_or_text(cell: str) -> object:
    """A negative number must not be taken for a formula."""
    try:
        return float(cell) if cell.startswith("-") else cell
    except ValueError:
        return cell

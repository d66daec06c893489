"""Decides when a pause ends a bout or a trial."""

import math
from collections import deque
from dataclasses import dataclass
from statistics import median

from echoic.config.settings import SequenceSettings

RECENT_INTERVALS, NEAR = 9, 1.5
SONG_SOUNDS, TRILL_SHARE = 4, 0.25
"""Song has a run of so many sounds within `song_gap` of each other. If all have one label, as calls may,
their gaps must be under this share of it. Chosen on Bengalese finches, zebra finches and a canary."""


@dataclass(slots=True)
class Extent:
    onset: float
    offset: float
    first_index: int
    last_index: int
    sounds: int = 0


class Bouts:
    """Rejected sounds neither start nor prolong a bout."""

    def __init__(self, settings: SequenceSettings) -> None:
        self._settings = settings
        self._intervals: deque[float] = deque(maxlen=RECENT_INTERVALS)
        self._last_onset: float | None = None
        self._sounding = False
        self._current: Extent | None = None
        self._run: deque[tuple[str, float]] = deque(maxlen=SONG_SOUNDS)
        """The latest sounds in quick succession, each with the gap before it."""
        self._pause: tuple[float, float] | None = None
        """When the present silence began, and the length that would end the trial."""
        self._leaning: float | None = None
        """The first pause near that length moves it away, so that like pauses are all judged alike."""
        self.is_song = False
        """Whether the present bout has shown itself to be song."""
        self.bout_ends = self.trial_ends = math.inf
        """When the silence will have been long enough, if nothing else is heard."""

    def may_be_song(self, onset: float) -> bool:
        """Of a sound that begins now. A bout's first sound cannot yet be told from a call."""
        return self.is_song or self._gap_before(onset) <= self._settings.song_gap

    def _gap_before(self, onset: float) -> float:
        return onset - self._current.offset if self._current else math.inf

    def add(self, index: int, onset: float, offset: float | None, label: str) -> None:
        if not self.is_song:
            self._follow_run(label, self._gap_before(onset))
        if self._pause and 1 / NEAR < (share := (onset - self._pause[0]) / self._pause[1]) < NEAR:
            self._leaning = self._leaning or (1 / NEAR if share > 1 else NEAR)
        self._pause = None
        if self._last_onset is not None:
            self._intervals.append(onset - self._last_onset)
        self._last_onset = onset
        self._current = self._current or Extent(onset, onset, index, index)
        self._current.last_index = index
        self._current.sounds += 1
        self._current.offset = max(self._current.offset, onset)
        self._sounding, self.bout_ends, self.trial_ends = True, math.inf, math.inf
        if offset is not None:
            self.fall_silent(offset)

    def _follow_run(self, label: str, gap: float) -> None:
        if gap > self._settings.song_gap:
            self._run.clear()
        self._run.append((label, gap))
        if len(self._run) == SONG_SOUNDS:
            labels, gaps = zip(*self._run, strict=True)
            self.is_song = len(set(labels)) > 1 or max(gaps[1:]) < TRILL_SHARE * self._settings.song_gap

    def fall_silent(self, time: float) -> None:
        if not self._sounding or self._current is None:
            return
        settings, self._sounding = self._settings, False
        self._current.offset = time = max(time, self._current.offset)
        if settings.bout_gap:
            self.bout_ends = time + settings.bout_gap
        if settings.trial_silence and (self._intervals or not settings.trial_intervals):
            limit = settings.trial_intervals * median(self._intervals or [0.0])
            self._pause = (time, limit) if limit > settings.trial_silence else None
            self.trial_ends = time + max(settings.trial_silence, limit * (self._leaning or 1))

    def end_bout(self) -> Extent | None:
        extent, self._current, self.bout_ends = self._current, None, math.inf
        self.is_song = False
        return extent

    def end_trial(self) -> None:
        self._intervals.clear()
        self._last_onset, self.trial_ends = None, math.inf

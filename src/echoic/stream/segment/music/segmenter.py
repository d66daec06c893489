"""Cuts one voice or instrument into notes, by aubio's pitch track and the level.

A note ends when the pitch is lost, moves away and holds there, or when the level dips and rises again.
"""

import math
from statistics import median
from typing import NamedTuple

import aubio
import numpy as np

from echoic.compiled import Samples
from echoic.config.segmenters import MusicSettings
from echoic.detectors.rules.checks import Vocabulary
from echoic.events import NOISE
from echoic.stream.segment.hops import HopSegmenter, level_db, power_of_two
from echoic.stream.segment.pitch import NOTE_LABELS, hertz, semitones
from echoic.stream.segment.sounds import Sound, Start, Stop

HOP = 0.0058
CLEAR_PITCH = 0.75
LONGEST_DROPOUT = 0.025
STEP = 0.7
"""Semitones by which the pitch must leave a note."""
LEAP = 1.6
"""A smaller step could be vibrato, so it must hold for half a slow vibrato cycle."""
HALF_VIBRATO = 0.11
SCOOP = 0.1
"""Seconds in which a voice may still be sliding into its note."""
REATTACK_DB = 5.0
LEVEL_RANGE_DB = 30.0
MEMORY = 0.5


class Frame(NamedTuple):
    time: float
    pitch: float
    level: float


class MusicSegmenter(HopSegmenter):
    spread = np.array([0.25])

    vocabulary = Vocabulary(("duration", "frequency_hz", "level_db", "pitch"), *NOTE_LABELS)

    def __init__(self, settings: MusicSettings, rate: int) -> None:
        hop = power_of_two(HOP * rate)
        self._window = max(4 * hop, 1 << math.ceil(math.log2(2 * rate / settings.lowest_hz)))
        super().__init__(rate, hop, self._window)
        self._settings = settings
        self._pitch = aubio.pitch("yinfast", self._window, self._window, rate)
        self._pitch.set_silence(settings.silence_db)
        self._note: list[Frame] = []
        self._away: list[Frame] = []
        self._onset = self._centre = 0.0
        self._started = self._named = False
        self._peak_db = self._loudest_db = -math.inf
        self._dip: Frame | None = None

    def _step(self, hop: Samples) -> None:
        frame = self._frame()
        if math.isnan(frame.pitch):
            if self._note and frame.time - (self._away or self._note)[-1].time > LONGEST_DROPOUT:
                self._break_off()
            return
        if not self._note:
            self._begin([frame])
        elif self._dip and frame.level > self._dip.level + REATTACK_DB:
            self._split(
                [later for later in (*self._note, *self._away, frame) if later.time >= self._dip.time]
            )
        elif abs(frame.pitch - self._centre) > STEP:
            self._stray(frame)
        else:
            self._extend([*self._away, frame])
        self._follow_level(frame)
        age = self._note[-1].time - self._onset
        if not self._started and age >= self._settings.shortest_note:
            self._started = True
            self._reports.append(Start(self._onset, self._now / self._rate))
        if self._started and not self._named and age >= self._settings.settle:
            self._name(None)

    def _frame(self) -> Frame:
        window = self._latest(self._window)
        # YIN compares the first half of its window with what follows, so that is the part it describes.
        centre = self._window * 3 // 8
        level = level_db(window[centre - self._window // 4 : centre + self._window // 4])
        self._loudest_db = max(level, self._loudest_db - 3 * self._hop / self._rate)
        pitch = math.nan
        if level > max(self._settings.silence_db, self._loudest_db - LEVEL_RANGE_DB):
            frequency = float(self._pitch(window)[0])
            if self._pitch.get_confidence() > CLEAR_PITCH and frequency > 0.95 * self._settings.lowest_hz:
                pitch = semitones(frequency, self._settings.tuning_hz)
        return Frame(max(0.0, (self._now - self._window + centre) / self._rate), pitch, level)

    def _stray(self, frame: Frame) -> None:
        if self._away and (self._away[-1].pitch > self._centre) != (frame.pitch > self._centre):
            self._extend(self._away)
        self._away.append(frame)
        step = abs(median(away.pitch for away in self._away) - self._centre)
        if frame.time - self._away[0].time < (self._settings.shortest_note if step > LEAP else HALF_VIBRATO):
            return
        if self._away[0].time - self._onset < SCOOP and (step < LEAP or not self._started):
            self._note = []
            self._extend(self._away)
        else:
            self._split(self._away)

    def _follow_level(self, frame: Frame) -> None:
        self._peak_db = max(self._peak_db, frame.level)
        if frame.level < (self._dip.level + 0.5 if self._dip else self._peak_db - REATTACK_DB):
            self._dip = frame._replace(level=min(frame.level, self._dip.level) if self._dip else frame.level)

    def _begin(self, frames: list[Frame]) -> None:
        self._note, self._onset = [], frames[0].time
        self._started = self._named = False
        self._peak_db, self._dip = -math.inf, None
        self._extend(frames)

    def _extend(self, frames: list[Frame]) -> None:
        self._note += frames
        self._away = []
        del self._note[: -round(max(MEMORY, self._settings.settle) * self._rate / self._hop)]
        self._centre = median(frame.pitch for frame in self._note)

    def _split(self, frames: list[Frame]) -> None:
        self._note = [frame for frame in self._note if frame.time < frames[0].time] or self._note
        self._end(frames[0].time)
        self._begin(frames)

    def _break_off(self) -> None:
        if self._note:
            self._end((self._away or self._note)[-1].time)
        self._note, self._away = [], []

    def _end(self, offset: float) -> None:
        if self._named:
            self._reports.append(Stop(offset, self._now / self._rate))
        elif self._started:
            self._name(offset)

    def _name(self, offset: float | None) -> None:
        self._named = True
        pitch = median(frame.pitch for frame in self._note)
        features = {
            "frequency_hz": hertz(pitch, self._settings.tuning_hz),
            "pitch": pitch,
            "level_db": max(frame.level for frame in self._note),
        }
        if offset is not None:
            features["duration"] = offset - self._onset
        label = str(round(pitch)) if 0 <= round(pitch) < 128 else NOISE
        vector = None if label == NOISE else np.array([pitch])
        self._reports.append(Sound(self._onset, offset, self._now / self._rate, label, features, vector))

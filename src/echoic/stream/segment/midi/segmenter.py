"""Groups MIDI notes into sounds. Notes that start together are one sound."""

from collections import Counter

import numpy as np

from echoic.blocks import Midi
from echoic.config.segmenters import MidiSettings
from echoic.detectors.rules.checks import Vocabulary
from echoic.stream.segment.pitch import CHORD_LABELS, NOTE_LABELS, chord_label, hertz
from echoic.stream.segment.sounds import Report, Sound, Start, Stop

NOTE_OFF, NOTE_ON, CONTROL = 0x80, 0x90, 0xB0
SUSTAIN_PEDAL, ALL_SOUND_OFF, ALL_NOTES_OFF = 64, 120, 123
DRUM_CHANNEL = 9


class MidiSegmenter:
    spread = np.array([0.15])

    def __init__(self, settings: MidiSettings) -> None:
        self._settings = settings
        self._chord: list[Midi] = []
        self._held: Counter[tuple[int, int]] = Counter()
        """A note may be struck again before its release, and then needs two."""
        self._sustained: set[tuple[int, int]] = set()
        self._pedals: set[int] = set()
        self._silent_since: float | None = 0.0

    @property
    def vocabulary(self) -> Vocabulary:
        labels = CHORD_LABELS if self._settings.polyphony == "chords" else NOTE_LABELS
        return Vocabulary(("frequency_hz", "notes", "pitch", "velocity"), *labels)

    def push(self, message: Midi) -> list[Report]:
        reports = self.advance(message.time)
        kind, channel = message.status & 0xF0, message.status & 0x0F
        chosen = self._settings.channel
        if channel + 1 != chosen if chosen else channel == DRUM_CHANNEL and not self._settings.percussion:
            return reports
        if kind == NOTE_ON and message.value > 0:
            if not self._chord:
                reports.append(Start(message.time, message.time))
            self._chord.append(message)
            self._held[channel, message.key] += 1
            self._silent_since = None
            if self._settings.chord_window == 0:
                reports.append(self._close_chord(message.time))
            return reports
        self._release(kind, channel, message)
        if self._silent_since is None and not self._held and not self._sustained:
            self._silent_since = message.time
            if not self._chord:
                reports.append(Stop(message.time, message.time))
        return reports

    def advance(self, time: float) -> list[Report]:
        """No message has come before `time`."""
        if self._chord and time > (deadline := self._chord[0].time + self._settings.chord_window):
            return [self._close_chord(deadline)]
        return []

    def interrupt(self, time: float) -> list[Report]:
        """The input broke off or ended at `time`."""
        reports: list[Report] = [self._close_chord(time)] if self._chord else []
        if self._silent_since is None:
            reports.append(Stop(time, time))
        self._held, self._sustained, self._pedals, self._silent_since = Counter(), set(), set(), time
        return reports

    def _release(self, kind: int, channel: int, message: Midi) -> None:
        if kind in (NOTE_ON, NOTE_OFF):
            note = (channel, message.key)
            if note in self._held and channel in self._pedals:
                self._sustained.add(note)
            self._held -= Counter([note])
        elif kind == CONTROL and message.key == SUSTAIN_PEDAL and message.value >= 64:
            self._pedals.add(channel)
        elif kind == CONTROL and message.key in (SUSTAIN_PEDAL, ALL_SOUND_OFF, ALL_NOTES_OFF):
            self._pedals.discard(channel)
            self._sustained = {note for note in self._sustained if note[0] != channel}
            if message.key != SUSTAIN_PEDAL:
                self._held = Counter(
                    {note: count for note, count in self._held.items() if note[0] != channel}
                )

    def _close_chord(self, decided: float) -> Sound:
        chord, self._chord = self._chord, []
        top = max(chord, key=lambda message: message.key)
        sounding = {message.key for message in chord} | {key for _, key in (*self._held, *self._sustained)}
        features = {
            "frequency_hz": hertz(top.key),
            "pitch": float(top.key),
            "velocity": float(top.value),
            "notes": float(len(chord)),
            "bass": float(min(sounding)),
            "pitch_classes": float(sum({1 << key % 12 for key in sounding})),
        }
        as_chord = self._settings.polyphony == "chords"
        label = chord_label(features["bass"], features["pitch_classes"]) if as_chord else str(top.key)
        vector = np.array([top.key], np.float64)
        return Sound(chord[0].time, self._silent_since, decided, label, features, vector)

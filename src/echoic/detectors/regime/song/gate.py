"""Lets song through to the tests, and keeps calls and cage noise from them."""

import math

from echoic.detectors.regime.observations import Observation
from echoic.events import NOISE

QUICK_GAPS, QUICK_SHARE = 4, 1 / 3
"""Song has so many gaps under this share of `song_gap`. It is stricter than a bout's `kind`, and later."""
MOST_HELD = 32


class SongGate:
    """Holds each phrase until it shows itself to be song."""

    def __init__(self, song_gap: float) -> None:
        self._song_gap = song_gap
        self._held: list[Observation] = []
        self._quick, self._end = 0, -math.inf
        self.has_had_song = False

    def passed(self, sound: Observation) -> list[Observation]:
        gap, self._end = sound.time - self._end, sound.time + sound.duration
        if sound.vector is None:  # A table may have no offsets, but its labels can be trusted.
            starts, quick = sound.previous is None, gap <= self._song_gap and sound.label != sound.previous
        else:
            starts, quick = gap > self._song_gap, gap < QUICK_SHARE * self._song_gap
        if starts:
            self._held, self._quick = [], 0
        if starts != (sound.previous is None):
            sound = sound._replace(previous=None if starts else NOISE)
        self._quick += quick and not starts
        is_song = self._quick >= QUICK_GAPS
        self.has_had_song |= is_song
        # A table of slower sounds than any song is watched whole.
        if is_song or (sound.vector is None and not self.has_had_song):
            held, self._held = self._held, []
            return [*held, sound]
        self._held.append(sound)
        if len(self._held) > MOST_HELD:
            self._held[:2] = [self._held[1]._replace(previous=None)]
        return []

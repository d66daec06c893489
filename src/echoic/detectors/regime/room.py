"""Tells a change in the room or the microphone from one in the song."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from echoic.detectors.regime.observations import (
    BACKGROUND,
    FLOOR,
    LEVEL,
    ROOM,
    TILT,
    Observation,
    RegimeChange,
)
from echoic.events import ChangeCause

OF_ROOM = {BACKGROUND: 1.0, LEVEL: 1.5, TILT: 0.8}
"""Each one's smallest change, in units of `change.room_db`. The song's level moves as the bird does."""
TO_BLAME = 0.6
"""A change in the song that comes with this share of one of those is the room's."""
REMEMBERED = 400
LOUDER_DB, FAINTER_DB = 5.0, 10.0
"""No noisy room makes the bird itself this much louder or fainter."""
NOISY_DB, NOISIER_DB = 20.0, 7.0
"""Song that stands no higher above its background is changed by it, and birds in one room differ by less."""


class Levels(NamedTuple):
    """Medians, in decibels."""

    song: float
    background: float
    floor: float

    @property
    def height(self) -> float:
        return self.song - self.background

    def is_another_room(self, other: "Levels") -> bool:
        noisy, quiet = sorted((self, other), key=lambda side: side.height)
        is_same_bird = -FAINTER_DB < noisy.song - quiet.song < LOUDER_DB
        return noisy.height < NOISY_DB and quiet.height - noisy.height >= NOISIER_DB and is_same_bird

    def fainter_than(self, other: "Levels") -> float:
        """Less gain is not distance: it lowers the floor too. A far lower floor is another microphone's."""
        quieter = max(0.0, other.floor - self.floor)
        return other.song - self.song - quieter if quieter < FAINTER_DB else -math.inf


def levels(sounds: Iterable[Observation]) -> Levels | None:
    heard = [sound.values for sound in sounds if BACKGROUND in sound.values]
    rows = [[values.get(name, values[BACKGROUND]) for name in (LEVEL, BACKGROUND, FLOOR)] for values in heard]
    return Levels(*np.median(rows, axis=0).tolist()) if rows else None


def as_room_change(
    change: RegimeChange, earlier: Sequence[Observation], moves: Mapping[str, float], smallest: float
) -> RegimeChange | None:
    """The same change, put down to the room, if the room's signals moved with it by these decibels."""
    if not (moves and (old := levels(earlier[-REMEMBERED:]))):
        return None
    greatest = max(moves, key=lambda name: abs(moves[name]) / OF_ROOM[name])
    if abs(moves[greatest]) < TO_BLAME * OF_ROOM[greatest] * smallest and change.signal not in OF_ROOM:
        return None
    song, background = moves.get(LEVEL, 0.0), moves.get(BACKGROUND, 0.0)
    if greatest == TILT:
        return in_room(change, "microphone", 0.0, moves[TILT])
    if greatest == LEVEL or abs(song - background) < abs(background) / 3:
        return in_room(change, "level", old.song, old.song + song)
    return in_room(change, "background", old.background, old.background + background)


def in_room(change: RegimeChange, cause: ChangeCause, before: float, after: float) -> RegimeChange:
    finding = change.finding._replace(direction="up" if after > before else "down")
    return RegimeChange(change.first, ROOM, finding, before, after, cause=cause)

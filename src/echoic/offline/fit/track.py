"""Sound with what the ear should make of it, at the one rate at which it is taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from echoic.compiled import Records, Samples, kernel
from echoic.models.ear.network import BEGINNING, WIDTH
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.filter_bank import (
    HOPS_PER_WINDOW,
    band_powers,
    filter_bank,
    window_length,
)

MARK = np.dtype([("first", "i8"), ("last", "i8"), ("name", "i8"), ("doubt", "f8")])
"""A stretch of samples. Its name is a type's number, or one of these."""
ANY_NAME, DOUBTFUL_BACKGROUND = -1, -2


class Scale(NamedTuple):
    band: Band
    window_s: float
    rate: int

    @property
    def window(self) -> int:
        return window_length(self.window_s, self.rate)

    @property
    def hop(self) -> float:
        return self.window_s * self.rate / HOPS_PER_WINDOW

    def powers(self, samples: Samples) -> Samples:
        """By frame, then band."""
        return frame_powers(samples, filter_bank(*self), self.window, self.hop)


class Track(NamedTuple):
    samples: Samples
    marks: Records
    """In order. What lies between them is background."""

    @classmethod
    def joined(cls, tracks: Sequence["Track"]) -> "Track":
        starts = np.cumsum([0, *(len(track.samples) for track in tracks)])
        marks = [shifted(track.marks, start) for track, start in zip(tracks, starts, strict=False)]
        return cls(
            np.concatenate([np.zeros(0, np.float32), *(track.samples for track in tracks)]),
            np.concatenate([np.zeros(0, MARK), *marks]),
        )


def shifted(marks: Records, samples: int) -> Records:
    marks = marks.copy()
    marks["first"] += samples
    marks["last"] += samples
    return marks


@kernel
def fill_targets(marks: Records, centre: float, hop: float, targets: Records) -> None:
    """For frames whose windows are centred `hop` samples apart, from `centre` on."""
    place = np.searchsorted(marks["last"], centre)
    for frame in range(len(targets)):
        target, position = targets[frame], centre + frame * hop
        while place < len(marks) and marks[place].last <= position:
            place += 1
        target.part, target.name, target.age, target.doubt = 0, ANY_NAME, 0, 0
        if place < len(marks) and marks[place].first <= position:
            mark = marks[place]
            target.doubt = mark.doubt
            if mark.name != DOUBTFUL_BACKGROUND:
                target.part = BEGINNING + int(3 * (position - mark.first) / (mark.last - mark.first))
                target.name, target.age = mark.name, (position - mark.first) / hop


@kernel
def frame_powers(samples: Samples, bank: Samples, window: int, hop: float) -> Samples:
    """A row for every whole window."""
    powers = np.empty((max(0, int((len(samples) - window) / hop) + 1), WIDTH), np.float32)
    folded = np.zeros(bank.shape[1:], np.float32)
    for frame in range(len(powers)):
        start = int(frame * hop)
        band_powers(samples[start : start + window], bank, folded, powers[frame])
    return powers

"""The syllables of a set of recordings, found by the code that listens live."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Floats, Integers
from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.files import open_file
from echoic.formats.reader import Reader
from echoic.offline.scoring.measures import in_bouts, pair_up
from echoic.stream.pipeline.fronts import AudioFront
from echoic.stream.segment.birdsong.onset_frames import FRAME_VALUES, FRAMES
from echoic.stream.segment.birdsong.segmenter import BirdsongSegmenter
from echoic.stream.segment.sounds import Glimpse, Sound, Start

UNLABELLED = ""
THOROUGH = 0.8
"""An annotation that covers this share of the sounds in its bouts has left the rest out on purpose."""
PAIRING = 0.03
"""Seconds by which a sound may miss an annotated onset and still take its label."""


class Recording(NamedTuple):
    sounds: list[Sound]
    labels: list[str]
    """For each sound, the annotated label, `NOISE` or `UNLABELLED`."""
    beginnings: list[tuple[Sound, Floats]]
    """Every sound, even if too short, with its first frames."""
    seconds: float
    rate: int


class Corpus(NamedTuple):
    """Recordings laid end to end, with a bout gap between them."""

    sounds: list[Sound]
    vectors: Floats
    times: Floats
    ends: Integers
    """Where each bout ends."""
    labels: list[str]

    @classmethod
    def of(cls, recordings: Sequence[Recording], bout_gap: float) -> "Corpus":
        sounds = [sound for recording in recordings for sound in recording.sounds]
        if not sounds:
            raise InputError(
                "no syllables were found: check the band with birdsong.low_hz and birdsong.high_hz"
            )
        starts = np.cumsum([0.0] + [recording.seconds + bout_gap for recording in recordings])
        files = np.repeat(np.arange(len(recordings)), [len(recording.sounds) for recording in recordings])
        onsets, offsets = np.array([(sound.onset, sound.offset) for sound in sounds]).T
        breaks = (np.diff(files) > 0) | (onsets[1:] - offsets[:-1] > (bout_gap or np.inf))
        return cls(
            sounds,
            np.array([sound.vector for sound in sounds]),
            starts[files] + onsets,
            np.append(np.flatnonzero(breaks) + 1, len(sounds)),
            [label for recording in recordings for label in recording.labels],
        )

    def sequences(self, vectors: Floats | None = None) -> list[Floats]:
        return np.split(self.vectors if vectors is None else vectors, self.ends[:-1])


def open_audio(path: Path, settings: Settings) -> Reader:
    source = open_file(path, settings.input)
    if source.origin.kind != "audio":
        raise InputError(f"{path} is not a recording, and learning a bird needs its sound")
    return source


def read_recording(
    path: Path, settings: Settings, annotation: Sequence[Row] | None = None, *, early: bool = True
) -> Recording:
    """Without `early`, the sounds' first frames are left out."""
    with open_audio(path, settings) as source:
        rate = source.origin.rate
        segmenter = BirdsongSegmenter(settings.birdsong, rate)
        front = AudioFront(segmenter, rate)
        beginnings, frames = [], np.empty((0, FRAME_VALUES))
        for report in _reports(front, source):
            if isinstance(report, Start):
                segmenter.want(early)
                frames = frames[:0]
            elif isinstance(report, Glimpse):
                if len(frames := report.frames) == FRAMES:
                    segmenter.want(False)
            elif isinstance(report, Sound):
                beginnings.append((report, frames))
    sounds = [sound for sound, _ in beginnings if sound.vector is not None]
    return Recording(sounds, _labels(sounds, annotation or []), beginnings, front.now, rate)


def _reports(front: AudioFront, source: Reader) -> Iterator[object]:
    for block in source.blocks():
        yield from front.push(block)  # type: ignore[arg-type]
    yield from front.interrupt(0.0)


def _labels(sounds: Sequence[Sound], annotation: Sequence[Row]) -> list[str]:
    labels = [UNLABELLED] * len(sounds)
    if not annotation or not sounds:
        return labels
    onsets, offsets = np.array([(sound.onset, sound.offset) for sound in sounds]).T
    starts, ends = np.array([(row.onset, row.end) for row in annotation]).T
    for place, row in pair_up(onsets, starts, PAIRING).items():
        overlap = min(offsets[place], ends[row]) - max(onsets[place], starts[row])
        whole = annotation[row].offset is None or overlap > 0.5 * (ends[row] - starts[row])
        if whole and annotation[row].label != NOISE:
            labels[place] = annotation[row].label
    inside = in_bouts(onsets, annotation)
    passed = np.searchsorted(np.maximum.accumulate(ends) + 0.005, onsets)
    touched = np.asarray(np.searchsorted(starts, offsets) > passed)
    if inside.any() and touched[inside].mean() >= THOROUGH:
        for place in np.flatnonzero(inside & ~touched).tolist():
            labels[place] = labels[place] or NOISE
    return labels

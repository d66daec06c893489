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
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.segmenter import song_segmenter
from echoic.stream.segment.sounds import Sound

UNLABELLED = ""
THOROUGH = 0.8
"""An annotation that covers this share of the sounds in its bouts has left the rest out on purpose."""
PAIRING = 0.03
"""Seconds by which a sound may miss an annotated onset and still take its label."""


class Recording(NamedTuple):
    path: Path
    sounds: list[Sound]
    labels: list[str]
    """For each sound, the annotated label, `NOISE` or `UNLABELLED`."""
    lateness: list[float]
    """Of each labelled sound's onset, after the annotated one."""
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
    path: Path, settings: Settings, ear: Ear | None, annotation: Sequence[Row] = ()
) -> Recording:
    with open_audio(path, settings) as source:
        rate = source.origin.rate
        front = AudioFront(song_segmenter(settings, ear, rate), rate)
        reports = _reports(front, source)
        sounds = [report for report in reports if isinstance(report, Sound) and report.vector is not None]
    return Recording(path, sounds, *_labels(sounds, annotation), front.now, rate)


def _reports(front: AudioFront, source: Reader) -> Iterator[object]:
    for block in source.blocks():
        yield from front.push(block)  # type: ignore[arg-type]
    yield from front.interrupt(0.0)


def _labels(sounds: Sequence[Sound], annotation: Sequence[Row]) -> tuple[list[str], list[float]]:
    labels, lateness = [UNLABELLED] * len(sounds), list[float]()
    if not annotation or not sounds:
        return labels, lateness
    onsets, offsets = np.array([(sound.onset, sound.offset) for sound in sounds]).T
    starts, ends = np.array([(row.onset, row.end) for row in annotation]).T
    for place, row in pair_up(onsets, starts, PAIRING).items():
        overlap = min(offsets[place], ends[row]) - max(onsets[place], starts[row])
        whole = annotation[row].offset is None or overlap > 0.5 * (ends[row] - starts[row])
        if whole and annotation[row].label != NOISE:
            labels[place] = annotation[row].label
            lateness.append(onsets[place] - starts[row])
    inside = in_bouts(onsets, annotation)
    passed = np.searchsorted(np.maximum.accumulate(ends) + 0.005, onsets)
    touched = np.asarray(np.searchsorted(starts, offsets) > passed)
    if inside.any() and touched[inside].mean() >= THOROUGH:
        for place in np.flatnonzero(inside & ~touched).tolist():
            labels[place] = labels[place] or NOISE
    return labels, lateness

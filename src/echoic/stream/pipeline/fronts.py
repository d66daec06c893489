"""The front of the pipeline for each kind of input: it keeps the time and drives a segmenter."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from echoic.blocks import Lost, Midi, Origin, Row, Tick, as_samples
from echoic.compiled import Floats, Samples
from echoic.config.settings import Settings
from echoic.detectors.rules.checks import Vocabulary
from echoic.errors import InputError, SettingsError
from echoic.events import GapCause
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.midi.segmenter import MidiSegmenter
from echoic.stream.segment.registry import kind_of
from echoic.stream.segment.sounds import Report, Segmenter, Sound, Start, Stop

LOUDEST_VALID = 1e6
INVALID_HOLD = 0.01
"""Seconds dropped after an invalid sample, so that a burst of them is one gap."""


class Hole(NamedTuple):
    """Input was lost between two times."""

    onset: float
    decided: float
    cause: GapCause


class Front(ABC):
    spread: Floats | None = None
    """That of its sounds' vectors, or None if they have none for the HMM."""
    vocabulary: Vocabulary | None = None
    now = 0.0

    @property
    def horizon(self) -> float:
        """Everything decided before this time has been reported."""
        return self.now

    @abstractmethod
    def push(self, block: Any) -> Iterable[Report | Hole]: ...

    @abstractmethod
    def interrupt(self, seconds: float) -> Sequence[Report | Hole]:
        """Finish any open sound and skip ahead."""

    def lose(self, lost: Lost) -> Sequence[Report | Hole]:
        onset = self.now
        return [*self.interrupt(lost.seconds), Hole(onset, self.now, lost.cause)]


class AudioFront(Front):
    def __init__(self, segmenter: Segmenter, rate: int) -> None:
        self._segmenter = segmenter
        self.spread, self.vocabulary, self._rate = segmenter.spread, segmenter.vocabulary, rate
        self._position = 0
        self._invalid: tuple[float, int] | None = None
        """When the present run of invalid samples began, and the first sample to trust again."""

    @property
    def horizon(self) -> float:
        return self._invalid[0] if self._invalid else (self._position + 0.5) / self._rate

    def push(self, block: Samples) -> Iterable[Report | Hole]:
        samples = as_samples(block)
        energy = float(np.vdot(samples, samples))
        if self._invalid or not energy < LOUDEST_VALID**2:
            return self._push_around_invalid(samples)
        return self._listen(samples)

    def _listen(self, samples: Samples) -> Iterable[Report]:
        self._position += len(samples)
        self.now = self._position / self._rate
        return self._segmenter.push(samples)

    def _skip(self, count: int) -> Sequence[Report]:
        self._position += count
        self.now = self._position / self._rate
        return self._segmenter.interrupt(count)

    def _push_around_invalid(self, samples: Samples) -> Iterator[Report | Hole]:
        start, end, hold = self._position, self._position + len(samples), round(INVALID_HOLD * self._rate)
        invalid = start + np.flatnonzero(~(np.abs(samples) < LOUDEST_VALID))
        runs = np.split(invalid, np.flatnonzero(np.diff(invalid) >= hold) + 1) if len(invalid) else []
        for first, last in [*((int(run[0]), int(run[-1])) for run in runs), (end, None)]:
            if self._invalid and self._invalid[1] <= first:
                yield from self.interrupt((self._invalid[1] - self._position) / self._rate)
            if not self._invalid:
                yield from self._listen(samples[self._position - start : first - start])
            if last is not None:
                self._invalid = (self._invalid[0] if self._invalid else self.now, last + hold)
        if self._invalid:
            yield from self._skip(end - self._position)

    def interrupt(self, seconds: float) -> Sequence[Report | Hole]:
        invalid, self._invalid = self._invalid, None
        reports = self._skip(round(seconds * self._rate))
        return [*reports, Hole(invalid[0], self.now, "invalid")] if invalid else reports


class MidiFront(Front):
    def __init__(self, segmenter: MidiSegmenter) -> None:
        self._segmenter, self.spread, self.vocabulary = segmenter, segmenter.spread, segmenter.vocabulary

    def push(self, block: Midi | Tick) -> Sequence[Report]:
        self.now = block.time
        return self._segmenter.push(block) if isinstance(block, Midi) else self._segmenter.advance(block.time)

    def interrupt(self, seconds: float) -> Sequence[Report]:
        reports = self._segmenter.interrupt(self.now)
        self.now += seconds
        return reports


class TableFront(Front):
    vocabulary = Vocabulary(("duration",))

    def push(self, block: Row | Tick) -> Sequence[Report]:
        if isinstance(block, Tick):
            self.now = max(self.now, block.time)
            return ()
        onset = float(block.onset)
        offset = None if block.offset is None else float(block.offset)
        label = str(block.label)
        if not (math.isfinite(onset) and math.isfinite(block.end) and onset <= block.end and label):
            raise InputError(f"a row needs a label and finite times, with its offset last: {block}")
        self.now = max(self.now, float(block.end))
        if offset is None:
            return Start(onset, onset), Sound(onset, None, onset, label, {}, None), Stop(onset, onset)
        return Start(onset, onset), Sound(onset, offset, offset, label, {"duration": offset - onset}, None)

    def interrupt(self, seconds: float) -> Sequence[Report]:
        self.now += seconds
        return ()


def make_front(
    settings: Settings, origin: Origin, bird: FittedModel | None, segmenter: Segmenter | None
) -> tuple[Front, Segmenter | None]:
    """For audio, with the segmenter that was given, or else the model's, or else the preset's."""
    if origin.kind == "audio":
        make = bird.segmenter if bird else kind_of(settings).segmenter
        if not (segmenter := segmenter or (make(settings, origin.rate) if make else None)):
            raise SettingsError(
                f"{origin.name} is audio, which the {settings.preset} preset cannot hear: use music"
            )
        return AudioFront(segmenter, origin.rate), segmenter
    if segmenter:
        raise SettingsError(f"a segmenter cuts audio, and {origin.name} is not audio")
    if origin.kind == "table":
        return TableFront(), None
    if bird:
        raise SettingsError(f"{origin.name} is MIDI, but the model is of a bird")
    return MidiFront(MidiSegmenter(settings.midi)), None

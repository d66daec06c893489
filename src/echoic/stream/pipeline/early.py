"""Follows one sound after another through its first frames, until the evidence for a label is enough."""

import numpy as np

from echoic.compiled import Floats
from echoic.events import NOISE
from echoic.models.early import cues, decide
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.onset_frames import FRAME_VALUES, FRAMES, OnsetFramer
from echoic.stream.segment.sounds import Glimpse


class SequenceCues:
    """What the sounds so far say about the next. Fitting and listening share it."""

    def __init__(self, model: FittedModel) -> None:
        self.labels = model.labels
        names = [*map(str, model.hmm["names"]), NOISE]
        self.class_labels = np.array([-1 if name == NOISE else self.labels.index(name) for name in names])
        self._timing = model.timing

    def at(self, expectation: Expectation, time: float) -> Floats:
        chances = expectation.chances(self.labels, time)
        previous, since = expectation.previous, max(time - expectation.previous_time, 1e-6)
        return cues(self.class_labels, chances, self._timing.table(previous), since if previous else 0.0)


class EarlyLabeller:
    def __init__(self, model: FittedModel, framer: OnsetFramer, confidence: float, deadline: float) -> None:
        assert model.early
        self._discriminant, self._framer = model.early, framer
        self._confidence, self._deadline = confidence, deadline
        self._sequence = SequenceCues(model)
        self._frames = np.zeros((FRAMES, FRAME_VALUES))
        self._cues = np.zeros(0)
        self._done = 0
        self.undecided = False

    def begin(self) -> None:
        self._done, self.undecided = 0, True

    def hear(self, glimpse: Glimpse, expectation: Expectation, onset_time: float) -> tuple[str, float] | None:
        """The label and its probability, once for a sound at most."""
        if not self._done:
            self._cues = self._sequence.at(expectation, onset_time)
        self._done = self._framer.extend(self._frames, self._done, glimpse.samples, glimpse.floor_db)
        if not self._done:
            return None
        label, probability = decide(
            *self._discriminant[:3], self._frames[: self._done], self._cues, self._sequence.class_labels
        )
        is_last = self._done == FRAMES or glimpse.next - glimpse.onset > self._deadline
        found = label >= 0 and probability >= (min(0.5, self._confidence) if is_last else self._confidence)
        found = found and self._discriminant.is_familiar(
            self._frames[: self._done], self._sequence.class_labels == label
        )
        self.undecided = not (found or is_last)
        return (self._sequence.labels[label], probability) if found else None

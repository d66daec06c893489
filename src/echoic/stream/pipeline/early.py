"""Follows one sound after another through its first frames, until the evidence for a label is enough."""

import numpy as np

from echoic.compiled import Floats
from echoic.events import NOISE
from echoic.models.early import cues, decide
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.birdsong.onset_frames import FRAMES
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
    def __init__(self, model: FittedModel, confidence: float, deadline: float) -> None:
        assert model.early
        self._discriminant, self._confidence, self._deadline = model.early, confidence, deadline
        self._sequence = SequenceCues(model)
        self._cues: Floats | None = None
        self.undecided = False

    def begin(self) -> None:
        self._cues, self.undecided = None, True

    def hear(self, glimpse: Glimpse, expectation: Expectation, onset_time: float) -> tuple[str, float] | None:
        """The label and its probability, once for a sound at most."""
        frames, classes = glimpse.frames, self._sequence.class_labels
        if not len(frames):
            return None
        if self._cues is None:
            self._cues = self._sequence.at(expectation, onset_time)
        label, probability = decide(*self._discriminant[:3], frames, self._cues, classes)
        is_last = len(frames) == FRAMES or glimpse.next - glimpse.onset > self._deadline
        found = label >= 0 and probability >= (min(0.5, self._confidence) if is_last else self._confidence)
        found = found and self._discriminant.is_familiar(frames, classes == label)
        self.undecided = not (found or is_last)
        return (self._sequence.labels[label], probability) if found else None

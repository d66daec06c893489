"""Early labels from a model of format 1, which has a discriminant for the first frames and no ear."""

import math

import numpy as np

from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.events import NOISE
from echoic.models.early import cues, decide
from echoic.models.hmm.online import OnlineHMM
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.birdsong.onset_frames import FRAMES
from echoic.stream.segment.sounds import Glimpse

FAMILIAR, MOST_TRUST, FORGIVEN_S = 4.0, 3.0, 5.0
"""A sound nearer than this to a fitted state, in squared deviations for each feature, earns trust, and a
farther one costs it. Distrust fades with the last as its time constant. Chosen on three Bengalese finches."""


class SequenceCues:
    """What the sounds so far say about the next."""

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
    def __init__(self, model: FittedModel, settings: Settings) -> None:
        assert model.early
        self._discriminant = model.early
        self._confidence, self._deadline = settings.early.confidence, settings.early.deadline
        self._sequence = SequenceCues(model)
        self._as_fitted = OnlineHMM(settings.hmm, np.ones(len(model.hmm["whitening"])))
        self._as_fitted.restore(model.hmm)
        self.reset()

    def reset(self) -> None:
        self._cues: Floats | None = None
        self._trust, self._judged_at, self.undecided = 0.0, 0.0, False

    def begin(self, onset: float) -> None:
        self._cues, self.undecided = None, self._trust_at(onset) > -0.5

    def is_same_singer(self, vector: Floats, onset: float) -> bool:
        """Take a finished sound. Its first frames alone cannot tell a stranger, but the sounds before can."""
        gain = min(max(FAMILIAR - self._as_fitted.distance(vector), -1.5), 1.0)
        self._trust, self._judged_at = min(max(self._trust_at(onset) + gain, -MOST_TRUST), MOST_TRUST), onset
        return self._trust > -0.5

    def _trust_at(self, time: float) -> float:
        return self._trust * math.exp(min(0.0, self._judged_at - time) / FORGIVEN_S)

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

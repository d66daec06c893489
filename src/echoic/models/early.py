"""Names a syllable from its first frames, what the sequence predicts, and when it came.

After each frame, a linear discriminant scores every class. The weights of the sequence's and the timing's
evidence beside it were fitted to held-out scores, which calibrates the result.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from echoic.checks import SavedArrays
from echoic.compiled import Floats, Integers, kernel

FORMAT = 1
CUES = 4
"""For each class: the label's log probability, its timing's, and if it is noise, within or outside a bout."""
STRANGE = 9.0
LEAST_JITTER, ODD_TIMING = 0.03, 0.05


class Discriminant(NamedTuple):
    """Indexed by frames heard less one, then by class. The last is a sound too short to be a syllable."""

    weights: Floats
    biases: Floats
    cue_weights: Floats
    means: Floats
    """Of each class's frames."""
    spreads: Floats

    def is_familiar(self, frames: Floats, classes: NDArray[np.bool_]) -> bool:
        """A discriminant is sure even of a sound like none it has heard, so distance is checked apart."""
        count = len(frames)
        offsets = (frames - self.means[classes, :count]) / self.spreads[:count]
        return bool(np.square(offsets).sum(axis=(1, 2)).min() < STRANGE * frames.size)

    def arrays(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._asdict()}

    @classmethod
    def of(cls, arrays: Mapping[str, Any], frames: int, classes: int, frame_values: int) -> "Discriminant":
        saved = SavedArrays(arrays, "early classifier's", FORMAT)
        shapes = (
            (frames, classes, frames * frame_values),
            (frames, classes),
            (frames, CUES),
            (classes, frames, frame_values),
            (frames, frame_values),
        )
        return cls(
            *(saved.floats(name, shape, -1e12, 1e12) for name, shape in zip(cls._fields, shapes, strict=True))
        )


class Timing:
    """How long after one label's onset another's usually comes."""

    def __init__(self, bouts: Sequence[tuple[Sequence[str], Floats]], labels: Sequence[str]) -> None:
        intervals: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        for names, times in bouts:
            for before, after, interval in zip(names, names[1:], np.diff(times).tolist(), strict=False):
                intervals[before, after].append(math.log(max(interval, 1e-6)))
        self._places = {label: place for place, label in enumerate(labels)}
        self._tables = np.zeros((len(labels) + 1, 2, len(labels)))
        """For each label before: every label's median log interval and its spread, which is 0 if unknown."""
        for (before, after), values in intervals.items():
            if len(values) >= 3 and before in self._places and after in self._places:
                centre = np.median(values)
                spread = max(1.5 * np.median(np.abs(np.array(values) - centre)), LEAST_JITTER)
                self._tables[self._places[before], :, self._places[after]] = centre, spread

    def table(self, previous: str | None) -> Floats:
        return np.asarray(self._tables[self._places.get(previous or "", -1)])


@kernel
def cues(class_labels: Integers, chances: Floats, timing: Floats, interval: float) -> Floats:
    """`class_labels` are places in `chances` and `timing`, or -1 for noise. Between bouts `interval` is 0."""
    result = np.zeros((len(class_labels), CUES))
    for place, label in enumerate(class_labels):
        if label < 0:
            result[place, 2 if interval else 3] = 1.0
            continue
        result[place, 0] = math.log(max(chances[label], 1e-4))
        if interval and timing[1, label]:
            deviation = (math.log(interval) - timing[0, label]) / timing[1, label]
            result[place, 1] = math.log(ODD_TIMING + (1 + deviation**2 / 4) ** -2.5 * 0.4 / timing[1, label])
    return result


@kernel(fastmath={"reassoc", "contract"})
def decide(
    weights: Floats,
    biases: Floats,
    cue_weights: Floats,
    frames: Floats,
    class_cues: Floats,
    class_labels: Integers,
) -> tuple[int, float]:
    """The most probable label, or -1 for noise, and its probability, after all of `frames`."""
    step, values = len(frames) - 1, frames.ravel()
    scores = biases[step].copy()
    for place in range(len(scores)):
        total = 0.0
        for value in range(len(values)):
            total += weights[step, place, value] * values[value]
        for cue in range(CUES):
            total += cue_weights[step, cue] * class_cues[place, cue]
        scores[place] += total
    top, by_label = scores.max(), np.zeros(len(scores) + 1)
    for place in range(len(scores)):
        by_label[class_labels[place] + 1] += math.exp(scores[place] - top)
    best = by_label.argmax()
    return int(best) - 1, float(by_label[best] / by_label.sum())

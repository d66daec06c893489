"""Each syllable type's usual pitch from moment to moment, which tells one harmonic from another."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats, Samples
from echoic.stream.segment.birdsong.comb import Comb

FORMAT, STEP_S = 1, 0.002

Rendition = tuple[Samples, int]
"""From its onset to its offset, with its rate."""


def usual_pitch(renditions: Sequence[Rendition], combs: Mapping[int, Comb], at: float) -> float | None:
    """What best explains all the renditions together. None where most have ended."""
    scores = [
        combs[rate].salience(combs[rate].magnitudes(samples[:end]))
        for samples, rate in renditions
        if 0 < (end := round(at * rate)) <= len(samples)
    ]
    if 2 * len(scores) < max(1, len(renditions)):
        return None
    return float(next(iter(combs.values())).candidates[np.sum(scores, axis=0).argmax()])


class Contours(dict[str, Floats]):
    """By label, the hertz in the window that ends at each multiple of `STEP_S`, from the first."""

    def at(self, label: str | None, seconds: float) -> float | None:
        contour = self.get(label or "", ())
        return (
            float(contour[min(len(contour), max(1, round(seconds / STEP_S))) - 1]) if len(contour) else None
        )

    def renamed(self, names: Mapping[str, str]) -> "Contours":
        """Types that are merged have no one contour."""
        new = [names.get(label, label) for label in self]
        return Contours(
            {name: own for name, own in zip(new, self.values(), strict=True) if new.count(name) == 1}
        )

    def arrays(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "labels": np.array(list(self), np.str_),
            "lengths": np.array([len(contour) for contour in self.values()], np.int64),
            "hertz": np.concatenate([[], *self.values()]),
        }

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> Self:
        saved = SavedArrays(arrays, "model's pitch", FORMAT)
        labels = saved.texts("labels", (None,))
        lengths = saved.integers("lengths", (len(labels),), 0, 10**6)
        hertz = saved.floats("hertz", (int(lengths.sum()),), 1, 1e6)
        return cls(zip(labels, np.split(hertz, np.cumsum(lengths)), strict=False))

"""Measures each syllable's pitch and timing against the first renditions of its kind."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats, kernel
from echoic.detectors.regime.observations import SPECTRUM_POINTS, SPECTRUM_STEP
from echoic.detectors.regime.snapshot import FORMAT, LARGEST, as_names, from_names

RENDITIONS, MOST_KINDS = 12, 1000
FARTHEST = 8
"""Steps of the spectrum by which a syllable's pitch is sought on either side."""
COLOUR_STEPS = 9
"""What is broader than this in a spectrum is the room's colour as much as the bird's."""
_STEPS = np.arange(SPECTRUM_POINTS)
_BLUR = np.exp(-0.5 * ((_STEPS[:, None] - _STEPS) / COLOUR_STEPS) ** 2)
_DETAIL = np.eye(SPECTRUM_POINTS) - _BLUR / _BLUR.sum(axis=1, keepdims=True)


class FirstMeans:
    """For each key, the mean of its first few values."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._means: dict[tuple[str, ...], tuple[Floats, int]] = {}

    def settled(self, key: tuple[str, ...], value: Floats | float) -> Floats | None:
        """None while it is still being learned, from this value too."""
        mean, count = self._means.get(key) or (np.zeros(self._width), 0)
        if count == RENDITIONS:
            return mean
        if count or len(self._means) < MOST_KINDS:
            self._means[key] = mean + (value - mean) / (count + 1), count + 1
        return None

    def state(self) -> dict[str, Any]:
        rows = [np.append(mean, count) for mean, count in self._means.values()]
        return {
            "format": FORMAT,
            "keys": as_names(self._means),
            "rows": np.reshape(rows, (-1, self._width + 1)),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        saved = SavedArrays(state, "detector's", FORMAT)
        keys = from_names(saved, "keys")
        rows = saved.floats("rows", (len(keys), self._width + 1), -LARGEST, LARGEST)
        counts = rows[:, -1].clip(1, RENDITIONS).astype(int).tolist()
        self._means = {key: (row[:-1], count) for key, row, count in zip(keys, rows, counts, strict=True)}


class PitchYardstick(FirstMeans):
    """Slides the whole spectrum, so it needs no fundamental, and echoes and noise hardly move it."""

    def __init__(self) -> None:
        super().__init__(SPECTRUM_POINTS)
        self._details: dict[str, Floats] = {}

    def shift(self, label: str, spectrum: Floats) -> float | None:
        """As a fraction. None if the label is new, or this rendition fits at no pitch."""
        if (detail := self._details.get(label)) is None:
            if (mean := self.settled((label,), spectrum)) is None:
                return None
            detail = self._details[label] = _DETAIL.T @ (_DETAIL @ mean)
        steps = _best_lag(spectrum, detail)
        return None if math.isnan(steps) else math.expm1(steps * SPECTRUM_STEP)


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _best_lag(spectrum: Floats, detail: Floats) -> float:
    fits, last = np.zeros(2 * FARTHEST + 1), len(spectrum) - 1
    for lag in range(len(fits)):
        for point in range(len(detail)):
            fits[lag] += detail[point] * spectrum[min(max(point + lag - FARTHEST, 0), last)]
    best = int(fits.argmax())
    if best == 0 or best == len(fits) - 1:
        return math.nan
    below, peak, above = fits[best - 1], fits[best], fits[best + 1]
    return float(best - FARTHEST + (above - below) / (2 * (2 * peak - below - above)))

"""The chosen method, held to the user's budget of false alarms."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.config.change import ChangeSettings
from echoic.detectors.regime.observations import Observation, RegimeChange
from echoic.detectors.regime.per_event import PerEventDetector
from echoic.detectors.regime.pooled import PooledDetector
from echoic.detectors.regime.snapshot import FORMAT, LARGEST, as_arrays, from_arrays

DAY = 86_400.0
RATE_MEMORY = 7 * DAY
"""The rate of sounds is an average over about this long, so that it takes the nights in."""
SMALLEST_BUDGET, LARGEST_BUDGET = 100.0, 1e12


class RegimeDetector:
    def __init__(self, settings: ChangeSettings) -> None:
        self._settings = settings
        self._method = PooledDetector(settings) if settings.method == "pooled" else PerEventDetector(settings)
        self._sounds = self._seconds = 0.0
        self._latest: float | None = None

    def update(self, observation: Observation) -> RegimeChange | None:
        self._sounds, self._seconds = self._rate_of_sounds(observation.time)
        self._sounds, self._latest = self._sounds + 1, observation.time
        return self._method.update(observation, self._budget(observation.time))

    @property
    def reading(self) -> tuple[float, float]:
        """The statistic and threshold of the Mann-Whitney test that is nearest to a detection."""
        readings = ((test.statistic, test.threshold) for test in self._method.tests)
        return max(readings, key=lambda pair: pair[0] / pair[1], default=(0.0, math.inf))

    def reset(self) -> None:
        """Begin a new regime. The rate of sounds is remembered."""
        self._method.reset()

    def state(self, now: float) -> Callable[[], dict[str, Any]]:
        """Copies the latest sounds of the regime, and returns the slow part: a function that packs them."""
        history, rate = self._method.history(), self._rate_of_sounds(now)
        return lambda: as_arrays(list(history)) | {"rate_of_sounds": np.array(rate)}

    def restore(self, state: Mapping[str, Any], shift: float, then: float) -> None:
        """Go on from a `state()` taken at `then`, under a clock that reads `shift` more than its own did."""
        saved = SavedArrays(state, "detector's", FORMAT)
        history, rate = from_arrays(saved, shift), saved.floats("rate_of_sounds", (2,), 0, LARGEST).tolist()
        self._method.reset()
        for observation in history:
            self._method.update(observation, LARGEST_BUDGET)
        (self._sounds, self._seconds), self._latest = rate, then

    @property
    def warming_up(self) -> bool:
        return self._method.warming_up

    def budget(self, now: float) -> tuple[float, float | None]:
        """Between false alarms: in sounds, and in days if the rate of sounds is known."""
        budget, daily = self._budget(now), self._sounds_a_day(now)
        return budget, budget / daily if daily else self._settings.budget_days

    def _rate_of_sounds(self, now: float) -> tuple[float, float]:
        """Sounds heard and seconds listened, both fading with age."""
        elapsed = 0.0 if self._latest is None else max(0.0, now - self._latest)
        kept = math.exp(-elapsed / RATE_MEMORY)
        return self._sounds * kept, self._seconds * kept + RATE_MEMORY * (1 - kept)

    def _sounds_a_day(self, now: float) -> float:
        sounds, seconds = self._rate_of_sounds(now)
        return DAY * sounds / seconds if seconds else 0.0

    def _budget(self, now: float) -> float:
        if self._settings.budget_days is None or not (daily := self._sounds_a_day(now)):
            return self._settings.budget
        budget = min(max(self._settings.budget_days * daily, SMALLEST_BUDGET), LARGEST_BUDGET)
        return float(f"{budget:.2g}")  # Rounded, so that thresholds are seldom worked out anew.

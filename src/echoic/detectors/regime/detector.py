"""The chosen method, held to the user's budget of false alarms."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.config.change import ChangeSettings
from echoic.detectors.regime.explain import Heard
from echoic.detectors.regime.observations import LARGEST_BUDGET, Observation, RegimeChange
from echoic.detectors.regime.per_event import PerEventDetector
from echoic.detectors.regime.pooled import PooledDetector
from echoic.detectors.regime.snapshot import FORMAT, LARGEST, as_arrays, from_arrays, migrated, nested, part
from echoic.detectors.regime.song.detector import Song, SongDetector

DAY = 86_400.0
RATE_MEMORY = 7 * DAY
"""The rate of sounds is an average over about this long, so that it takes the nights in."""
SMALLEST_BUDGET = 100.0


class RegimeDetector:
    def __init__(self, settings: ChangeSettings, song: Song | None = None) -> None:
        self._settings, self._fitted = settings, [sound.label for sound in song.fitted] if song else []
        is_pooled = settings.method == "pooled"
        self._song = SongDetector(settings, song) if song and is_pooled else None
        self._method = self._song or (PooledDetector(settings) if is_pooled else PerEventDetector(settings))
        self._heard = Heard(self._fitted)
        self._sounds = self._seconds = 0.0
        self._latest: float | None = None

    def update(self, observation: Observation) -> RegimeChange | None:
        change = None
        for sound in self._song.passed(observation) if self._song else (observation,):
            self._sounds, self._seconds = self._rate_of_sounds(sound.time)
            self._sounds, self._latest = self._sounds + 1, sound.time
            self._heard.append(sound)
            change = self._method.update(sound, self._budget(sound.time)) or change
        return change and self._heard.added_to(change)

    @property
    def due(self) -> float:
        """When `tick` must be called next, whether or not anything is heard."""
        return self._song.amount.due if self._song else math.inf

    def tick(self, now: Observation, *, is_dead: bool = False) -> RegimeChange | None:
        """`now` places the moment that was `due`, and `is_dead` says that the input is digital silence."""
        return self._song.amount.close(now, is_dead=is_dead) if self._song else None

    def lose(self, start: float, end: float) -> None:
        """There was no input between these times."""
        if self._song:
            self._song.amount.lose(start, end)

    def mark_reference(self) -> None:
        if self._song:
            self._song.mark_reference()

    @property
    def reading(self) -> tuple[float, float]:
        """The statistic and threshold of the Mann-Whitney test that is nearest to a detection."""
        readings = ((test.statistic, test.threshold) for test in self._method.tests)
        return max(readings, key=lambda pair: pair[0] / pair[1], default=(0.0, math.inf))

    def reset(self, *, keep_rate: bool = True) -> None:
        """Begin a new regime."""
        self._method.reset()
        self._heard = Heard(self._fitted)
        if not keep_rate:
            self._sounds, self._seconds, self._latest = 0.0, 0.0, None

    def state(self, now: float) -> Callable[[], dict[str, Any]]:
        """Copies what it holds, and returns the slow part: a function that packs it."""
        own = {"format": FORMAT, "rate_of_sounds": np.array(self._rate_of_sounds(now))}
        if isinstance(self._method, SongDetector):
            song = self._method.state()
            return lambda: own | song()
        history = self._method.history()
        return lambda: own | nested(history=as_arrays(list(history)))

    def restore(self, state: Mapping[str, Any], shift: float, then: float) -> None:
        """Go on from a `state()` taken at `then`, under a clock that reads `shift` more than its own did."""
        state = migrated(state)
        rate = SavedArrays(state, "detector's", FORMAT).floats("rate_of_sounds", (2,), 0, LARGEST).tolist()
        if history := part(state, "history"):
            self._method.recall(from_arrays(history, shift))
        elif self._song:
            self._song.restore(state, shift)
        else:  # The method has been changed since.
            self._method.recall(from_arrays(part(state, "bird.history"), shift))
        self._heard = Heard(self._fitted)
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

"""The paper's detector: one Mann-Whitney test on each sound's information content."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from statistics import fmean, median

from echoic.config.change import ChangeSettings
from echoic.detectors.mann_whitney import Change, MannWhitney
from echoic.detectors.regime.explain import moved_transitions
from echoic.detectors.regime.observations import (
    INFORMATION,
    LARGEST_BUDGET,
    NOISE_FREE,
    Finding,
    Observation,
    RegimeChange,
)

SETTLING = 30
"""Sounds that the model may need to learn a new pattern. A shorter regime is part of the last change."""
PATTERNED = 0.75
"""Surprise under this share of the labels' entropy means that the model has found a pattern."""
SMALLEST_RISE_BITS = 1.0


class PerEventDetector:
    """The method `plain` reports every detection. `tones` reports the first, and later ones that are news."""

    def __init__(self, settings: ChangeSettings) -> None:
        self._settings = settings
        self._test = MannWhitney(settings.budget, settings.startup, settings.window)
        self.reset()

    def reset(self) -> None:
        self._test.reset()
        self._held: deque[Observation] = deque(maxlen=self._settings.window)
        self._regime: deque[Observation] = deque(maxlen=self._settings.window)
        """The observations since the last change that was real, up to the last detection's change point."""
        self._first = True

    @property
    def warming_up(self) -> bool:
        return len(self._held) < self._settings.startup

    @property
    def tests(self) -> list[MannWhitney]:
        return [self._test]

    def history(self) -> list[Observation]:
        return list(self._held)

    def recall(self, history: Sequence[Observation]) -> None:
        self.reset()
        for observation in history:
            self.update(observation, LARGEST_BUDGET)

    def update(self, observation: Observation, budget: float) -> RegimeChange | None:
        if INFORMATION not in observation.values:
            return None
        self._held.append(observation)
        self._test.arl0 = budget
        change = self._test.update(observation.values[INFORMATION])
        if change is None:
            return None
        while len(self._held) > change.detection_time - change.change_point:
            self._regime.append(self._held.popleft())
        before, after = list(self._regime), list(self._held)
        first, self._first = self._first, False
        shifted = _shifted(change, before, after)
        if shifted:
            self._regime.clear()
        if not (first or self._settings.method == "plain" or (shifted and len(before) >= SETTLING)):
            return None
        finding = Finding(change.change_point, change.direction, change.statistic, change.threshold)
        return RegimeChange(
            after[0], INFORMATION, finding, change.before, change.after, moved_transitions(before, after)
        )


def _shifted(change: Change, before: Sequence[Observation], after: Sequence[Observation]) -> bool:
    """Whether the sounds changed, rather than the model learning or forgetting them."""
    old, new = ([sound.values[NOISE_FREE] for sound in side] for side in (before, after))
    if change.direction == "up":
        return median(new) - median(old) >= SMALLEST_RISE_BITS
    counts = Counter(sound.label for sound in before).values()
    entropy = -sum(count * math.log2(count / len(before)) for count in counts) / len(before)
    return median(old) >= PATTERNED * entropy > min(median(new), fmean(new))

"""Finds a stretch of sounds that are nearly all strange: a gross change, which needs little of a past."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from echoic.compiled import Floats
from echoic.detectors.regime.observations import Finding
from echoic.detectors.regime.runs import rank_statistic

WINDOW, LONGEST, FEWEST_EARLIER = 400, 200, 20
THRESHOLD = 4.0
GREATEST_TOLL = 20.0


class Stretch:
    """Scores are above 0 for strange sounds. A stretch lasts while their sum since its start is too.

    Once that sum is enough, Mann-Whitney's test sets the stretch against the scores before it.
    """

    def __init__(self, enough: float, earlier: Iterable[float] = (), toll: float = 0.0) -> None:
        """Each sound adds `toll` to what is enough, up to a limit: one odd bout is mildly strange too."""
        self._enough, self._toll = enough, toll
        self._scores = deque(earlier, WINDOW)
        self.clear()

    def clear(self) -> None:
        self.total, self.length = 0.0, 0

    @property
    def scores(self) -> Floats:
        """Those of the stretch."""
        return np.array(self._scores)[len(self._scores) - self.length :]

    def hold(self) -> None:
        """Let it go on, but end soon if the sounds stop being strange."""
        self.total = min(self.total, self._enough + min(self._toll * self.length, GREATEST_TOLL))

    def update(self, number: int, score: float) -> Finding | None:
        self._scores.append(score)
        self.total, self.length = self.total + score, self.length + 1
        if self.total <= 0 or self.length > LONGEST:
            self.clear()
            return None
        if self.total < self._enough + min(self._toll * self.length, GREATEST_TOLL):
            return None
        earlier, later = np.split(np.array(self._scores), [-self.length])
        if len(earlier) < FEWEST_EARLIER or (statistic := rank_statistic(earlier, later)) < THRESHOLD:
            return None
        return Finding(number + 1 - self.length, "up", statistic, THRESHOLD)

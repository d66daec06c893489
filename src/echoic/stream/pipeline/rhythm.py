"""Says when the next sound is due."""

import math
from collections import deque
from statistics import median

RECENT, FEWEST, STEADY_SHARE = 9, 3, 0.6
SAME_SECONDS, GRACE_SECONDS = 0.008, 0.027
"""Intervals this close are the same. A tone has been reported by that long after its onset."""


class Rhythm:
    def __init__(self) -> None:
        self._intervals: deque[float] = deque(maxlen=RECENT)
        self._onset: float | None = None
        self.next = 0.0
        """The likeliest time of the next onset."""
        self.overdue = math.inf
        """When it will have been omitted, if most intervals are the same."""

    def add(self, onset: float) -> None:
        if self._onset is not None:
            self._intervals.append(onset - self._onset)
        usual = median(self._intervals or [0.0])
        steady = sum(abs(interval - usual) < SAME_SECONDS for interval in self._intervals)
        self._onset, self.next = onset, onset + usual
        is_steady = steady >= max(FEWEST, STEADY_SHARE * len(self._intervals))
        self.overdue = self.next + GRACE_SECONDS if is_steady else math.inf

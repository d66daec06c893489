"""Watches one signal for a change of level.

Mann-Whitney sees only ranks, so to it one odd bout and a real change look alike for their first hundred
sounds. It therefore runs at a lenient threshold here, to find and place a change. The change is reported
if stretches resampled from the signal's own past would reach its size less often than the budget allows.
"""

import math
from collections import deque

import numpy as np

from echoic.compiled import Floats
from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.observations import Demand, Finding

POOL = 14
"""Sounds to one value of the test: a motif or two, so that most values feel a change to one syllable."""
STARTUP, WINDOW = 10, 285
LENIENT_ARL0 = 100
LONGEST_DELAY = 72
SHORTEST_BLOCK = 3
"""Resampled stretches are at least this many pools: about a bout, which is what varies as a whole."""
LONG_SPAN, PARTS, SEVERAL_BOUTS = 28, 4, 7
WELL_BEYOND = 1.3
SMOOTHING = 0.25
"""Variance added to the resampled stretches, as a share of their own, for oddities not yet heard."""
TILTS = np.geomspace(0.25, 16, 13)


class LevelWatch:
    """`rise` and `fall` are the smallest changes worth reporting.

    A steady signal never stays well beyond that for several bouts by chance: then half the evidence will do.
    """

    def __init__(self, rise: float, fall: float, *, is_steady: bool = False) -> None:
        self._rise, self._fall, self._is_steady = rise, fall, is_steady
        self.test = MannWhitney(LENIENT_ARL0, STARTUP, WINDOW)
        self._starts: deque[int] = deque(maxlen=WINDOW)
        self._sum, self._count, self._start = 0.0, 0, 0

    def update(self, number: int, value: float, demand: Demand | None) -> Finding | None:
        """Take the signal's value at an observation. With no demand it only learns."""
        if not self._count:
            self._sum, self._start = 0.0, number
        self._sum += value
        self._count = (self._count + 1) % POOL
        if self._count:
            return None
        self._starts.append(self._start)
        return self._examine(demand) if self.test.probe(self._sum / POOL) and demand else None

    def _examine(self, demand: Demand) -> Finding | None:
        values, shortest = self.test.values, math.ceil(demand.shortest / POOL)
        lengths = np.arange(1, min(LONGEST_DELAY + shortest, len(values) // 2) + 1)
        latest = np.cumsum(values[: -len(lengths) - 1 : -1])
        sizes = latest / lengths - (values.sum() - latest) / (len(values) - lengths)
        worthwhile = (sizes >= self._rise) | (-sizes >= self._fall)
        if not worthwhile.any():
            return None
        length = int(np.argmax(worthwhile * sizes**2 * lengths * (len(values) - lengths))) + 1
        if length < shortest:
            return None
        sign = math.copysign(1, sizes[length - 1])
        statistic = sign * self.test.statistic_at(len(values) - length)
        if statistic <= self.test.threshold:
            return None
        if shortest:  # Two odd passages with an ordinary one between them are not a regime.
            parts = np.array_split(values[-length:] - values[:-length].mean(), min(length, PARTS))
            if min(sign * part.mean() for part in parts) < abs(sizes[length - 1]) / 2:
                return None
        needed = math.log(demand.budget / (POOL * SHORTEST_BLOCK))
        if self._is_steady and length >= SEVERAL_BOUTS and abs(sizes[length - 1]) >= WELL_BEYOND * self._rise:
            needed /= 2
        if evidence(sign * values[:-length], sign * values[-length:]) < needed:
            return None
        return Finding(self._starts[-length], "up" if sign > 0 else "down", statistic, self.test.threshold)


def evidence(baseline: Floats, recent: Floats) -> float:
    """Minus the log of the chance that blocks drawn from `baseline` sum as high as `recent` does.

    This is Chernoff's bound for a smoothed moving-block bootstrap, so no resample need be drawn. Student's
    tail then allows for a baseline that holds only a few independent blocks.
    """
    level = baseline.mean()
    totals = np.concatenate([[0.0], np.cumsum(baseline - level)])
    # How many values move together. Whole melodies do, for instance, where a bird's bouts are short.
    span = min(LONG_SPAN, len(baseline) // 2)
    dependence = np.var(totals[span:] - totals[:-span]) / (span * baseline.var() + 1e-18)
    block = max(SHORTEST_BLOCK, min(max(len(recent), round(3 * dependence)), len(baseline) // 4))
    sums = totals[block:] - totals[:-block]
    spread = sums.std() + 1e-9
    draws, independent = max(1.0, len(recent) / block), len(baseline) / block
    exponents = np.outer(TILTS, (sums - sums.max()) / spread)
    cumulant = np.log(np.exp(exponents).mean(axis=1)) + TILTS * sums.max() / spread
    cumulant += TILTS**2 / 2 * (SMOOTHING + draws / independent)
    bound = max(0.0, float(np.max(TILTS * (recent - level).sum() / spread - draws * cumulant)))
    return independent / 2 * math.log1p(2 * bound / independent)

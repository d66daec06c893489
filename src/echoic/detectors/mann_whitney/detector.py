"""The sequential Mann-Whitney detector as its users see it."""

import math
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.checks import SavedArrays, check_integer, check_number
from echoic.compiled import Floats
from echoic.detectors.mann_whitney import thresholds as limits
from echoic.detectors.mann_whitney.statistic import FIRST_SPLIT, PROGRESS, RANKS, SCORES, VALUES, step, steps
from echoic.errors import InputError

_FORMAT = 1
_LEAST_ROOM = 256


class Change(NamedTuple):
    """Positions count from 1, over all values since the detector was made or reset."""

    detection_time: int
    change_point: int  # the last value before the change
    statistic: float
    threshold: float
    before: float  # the mean of the values held up to the change point
    after: float
    direction: Literal["up", "down"]  # by rank, so an outlier can make the means disagree


class MannWhitney:
    """Signals when the values since some point rank above or below those before it.

    The change-point model of Hawkins and Deng (2010), "A nonparametric change-point control chart", with the
    conventions of Ross's R package `cpm`. From the `startup`-th value on, independent values from one
    continuous distribution raise a false alarm with probability 1 / `arl0` each, given none before. After a
    change, the values that followed it are kept, so a false alarm often brings a second as the level returns.
    Only a `window` bounds the time and memory per value.

    >>> changes = MannWhitney(arl0=500).scan([3, 2, 1] * 10 + [9, 8, 7] * 10)
    >>> [(change.change_point, change.direction) for change in changes]
    [(30, 'up')]
    """

    def __init__(self, arl0: float = 10_000, startup: int = 20, window: int | None = None) -> None:
        check_integer("startup", startup, limits.MIN_STARTUP, limits.MAX_STARTUP)
        if window is not None:
            least = max(limits.MIN_WINDOW, int(startup) + limits.WINDOW_BEYOND_STARTUP)
            check_integer("window", window, least, limits.MAX_WINDOW)
        self._window = None if window is None else int(window)
        self._startup = int(startup)
        self.arl0 = arl0
        self.reset()

    def __repr__(self) -> str:
        return f"MannWhitney(arl0={self.arl0:g}, startup={self._startup}, window={self._window})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's thresholds must be read-only too, or the kernel would be compiled again for them."""
        self.__dict__ = state
        self.arl0 = self._arl0

    @property
    def arl0(self) -> float:
        """May be changed while running."""
        return self._arl0

    @arl0.setter
    def arl0(self, arl0: float) -> None:
        check_number("arl0", arl0, limits.MIN_ARL0, limits.MAX_ARL0)
        self._arl0 = float(arl0)
        self._thresholds = limits.thresholds(self._arl0, self._startup, self._window)

    @property
    def values(self) -> Floats:
        """A copy of the values held."""
        return self._row(VALUES).copy()

    @property
    def statistic(self) -> float:
        """The statistic after the latest value; 0 during start-up."""
        return float(self._now["statistic"])

    @property
    def threshold(self) -> float:
        """What the latest statistic had to exceed; infinite during start-up."""
        return float(self._now["threshold"])

    def update(self, value: float) -> Change | None:
        return self._act() if self._step(value) else None

    def probe(self, value: float) -> bool:
        """Take a value and say whether the test signals, but keep all values: the caller decides."""
        if not self._step(value):
            return False
        self._make_room()
        return self.statistic > self.threshold

    def statistic_at(self, split: int) -> float:
        """The statistic for a change after `split` of the values held; positive if the later rank higher."""
        ranks = self._row(RANKS)
        return -float(ranks[:split].sum()) / math.sqrt(split * (len(ranks) - split) * (len(ranks) + 1) / 3)

    def _step(self, value: float) -> bool:
        try:
            finite = math.isfinite(value)
        except (TypeError, OverflowError):
            finite = False
        if not finite:
            raise InputError(f"a value must be a finite number, not {value}")
        self._count += 1
        return step(self._progress, self._held, self._thresholds, float(value))

    def scan(self, values: ArrayLike, most: int | None = None) -> list[Change]:
        """`update` with each value in turn, and return every change, or stop at the `most`-th."""
        try:
            rest = np.array(values, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"values must be a sequence of numbers: {error}") from None
        if rest.ndim != 1 or not np.isfinite(rest).all():
            raise InputError("values must be a flat sequence of finite numbers")
        changes: list[Change] = []
        while len(rest) and len(changes) != most:
            taken = steps(self._progress, self._held, self._thresholds, rest)
            self._count += taken
            rest = rest[taken:]
            if change := self._act():
                changes.append(change)
        return changes

    def reset(self) -> None:
        self._progress = np.array([(0, 0, 0, self._window or -1, 0.0, math.inf)], PROGRESS)
        self._held = np.empty((SCORES + 1, _LEAST_ROOM))
        self._count = 0

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that the detector holds, as arrays that `np.savez` stores without pickle."""
        return {
            "format": np.array(_FORMAT),
            "values": self._row(VALUES).copy(),
            "count": np.array(self._count),
            "since_restart": np.array(self._now["seen"]),
            "statistic": np.array(self.statistic),
            "threshold": np.array(self.threshold),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from a `state()`. A smaller window than the saved one keeps the latest values."""
        saved = SavedArrays(state, "Mann-Whitney", _FORMAT)
        values = saved.floats("values", (None,), -sys.float_info.max, sys.float_info.max)
        count = int(saved.integers("count", (), len(values), 2**62))
        seen = int(saved.integers("since_restart", (), len(values), count))
        latest = {name: saved.floats(name, (), 0, math.inf) for name in ("statistic", "threshold")}
        self._hold(values[-self._window :] if self._window else values)
        if self._window and len(values) >= self._window:
            self._now["seen"] = seen
        self._count = count
        for name, number in latest.items():
            self._now[name] = number

    @property
    def _now(self) -> np.void:
        now: np.void = self._progress[0]
        return now

    def _row(self, row: int) -> Floats:
        return self._held[row, self._now["start"] : self._now["stop"]]

    def _act(self) -> Change | None:
        if self.statistic > self.threshold:
            change = self.best_split()
            self._hold(self._row(VALUES)[change.change_point - change.detection_time :])
            return change
        self._make_room()
        return None

    def _make_room(self) -> None:
        if self._now["stop"] == self._held.shape[1]:
            self._lay_out(self._row(VALUES), self._row(RANKS))

    def best_split(self) -> Change:
        """The change that the test would report now. Meaningful only after start-up."""
        values = self._row(VALUES)
        sizes = np.arange(FIRST_SPLIT, len(values) - FIRST_SPLIT + 1)
        sums = np.cumsum(self._row(RANKS))[sizes - 1]
        split = int(sizes[np.argmax(sums**2 / (sizes * (len(values) - sizes)))])
        return Change(
            detection_time=self._count,
            change_point=self._count - len(values) + split,
            statistic=self.statistic,
            threshold=self.threshold,
            before=_mean(values[:split]),
            after=_mean(values[split:]),
            direction="up" if self._row(RANKS)[:split].sum() < 0 else "down",
        )

    def _hold(self, values: Floats) -> None:
        """Start again from these values."""
        ordered = np.sort(values)
        below = np.searchsorted(ordered, values, "left")
        above = len(values) - np.searchsorted(ordered, values, "right")
        self._lay_out(values, below - above)
        self._now["seen"] = len(values)

    def _lay_out(self, values: Floats, ranks: NDArray[Any]) -> None:
        """Put them at the start of an array with as much room again."""
        count = len(values)
        self._held = np.empty((SCORES + 1, max(_LEAST_ROOM, 2 * count)))
        self._held[VALUES, :count], self._held[RANKS, :count] = values, ranks
        self._now["start"], self._now["stop"] = 0, count


def _mean(values: Floats) -> float:
    """Divides first, so that finite values cannot sum to infinity."""
    return float((values / len(values)).sum())

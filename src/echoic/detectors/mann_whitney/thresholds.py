"""Thresholds for any ARL0, start-up and window, interpolated in the simulated table."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from echoic.compiled import Floats
from echoic.detectors.mann_whitney import threshold_table as table

MIN_ARL0, MAX_ARL0 = table.ARL0S[0], 1e15
MIN_STARTUP, MAX_STARTUP = table.STARTUPS[0], table.STARTUPS[-1]
MIN_WINDOW, MAX_WINDOW = table.WINDOWS[0], 10_000
# Just after start-up thresholds are raised for a while, which the single sliding threshold is not.
WINDOW_BEYOND_STARTUP = 10
# The table's last entries rest on the fewest alarms, so the slope beyond it is taken over several.
_SLOPE_SPAN = 4
# Few values allow few statistics. One that equals a tabulated threshold must not pass it by rounding.
_CLEARANCE = 1e-9


@lru_cache(maxsize=64)
def thresholds(arl0: float, startup: int, window: int | None) -> Floats:
    """Indexed by the count of values since a restart, and infinite during start-up.

    The last entry holds from there on. With a window, that is from the first value that displaces another.
    """
    by_age = _at_arl0(arl0, _between(startup, table.STARTUPS, np.array(table.GROWING)))
    last = startup + int(table.AGES[-1]) if window is None else window + 1
    result = np.full(last + 1, np.inf)
    result[startup:] = np.interp(np.log1p(np.arange(last + 1 - startup)), np.log1p(table.AGES), by_age)
    if window is not None:
        result[last] = _at_arl0(arl0, _between(window, table.WINDOWS, np.array(table.SLIDING)))
    result.flags.writeable = False
    return result


def _between(point: float, grid: Sequence[float], rows: Floats) -> Floats:
    """Linear in the logarithm of `point` along the first axis, and level beyond the grid."""
    place = float(np.interp(np.log(point), np.log(grid), np.arange(len(grid))))
    below = min(int(place), len(grid) - 2)
    row: Floats = rows[below] + (place - below) * (rows[below + 1] - rows[below])
    return row


def _at_arl0(arl0: float, rows: Floats) -> Floats:
    """Under a near-normal tail, the square of a threshold is near-linear in the logarithm of ARL0."""
    squares = np.maximum.accumulate(rows * table.UNIT) ** 2
    slope = (squares[-1] - squares[-_SLOPE_SPAN]) / np.log(table.ARL0S[-1] / table.ARL0S[-_SLOPE_SPAN])
    beyond = max(0.0, np.log(arl0 / table.ARL0S[-1]))
    row: Floats = np.sqrt(_between(arl0, table.ARL0S, squares) + slope * beyond) + _CLEARANCE
    return row

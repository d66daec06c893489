"""Follows the mean and the standard deviation of the background's level, in decibels."""

import math
from typing import Any

import numpy as np

from echoic.compiled import kernel

SILENCE_DB = -140.0
"""The level given to digital silence."""
SILENCE_POWER = 10 ** (SILENCE_DB / 10)

_MEMORY_S = 1.0
_FIRST_DEVIATION_DB = 1.5
_FIRST_DEVIATION_WORTH_S = 0.02
_LEAST_DEVIATION_DB = 0.4
_MOST_DEVIATION_DB = 3.0
_QUIET_DEVIATIONS = 2.5
_FALL_DEVIATIONS = 5.0

NOISE_FLOOR = np.dtype(
    [
        ("step_s", "f8"),
        ("patience_s", "f8"),  # With no quiet for this long, the background itself has risen.
        ("level_db", "f8"),
        ("deviation_db", "f8"),
        ("quiet_s", "f8"),  # How much background the estimates rest on.
        ("loud_s", "f8"),  # Time since the background was last heard.
    ],
    align=True,
)


@kernel
def restart_floor(floor: Any, level_db: float) -> None:
    """Forget the background, and take this level as the first sight of a new one."""
    floor.level_db = level_db
    floor.deviation_db = _FIRST_DEVIATION_DB
    floor.quiet_s = floor.step_s
    floor.loud_s = 0.0


@kernel
def follow_floor(floor: Any, level_db: float) -> None:
    """Take the next level. Only levels near the floor move it, so song does not."""
    excess = level_db - floor.level_db
    has_fallen = excess < -_FALL_DEVIATIONS * max(floor.deviation_db, _FIRST_DEVIATION_DB)
    if floor.quiet_s == 0.0 or has_fallen or floor.loud_s >= floor.patience_s:
        restart_floor(floor, level_db)
        return
    if excess > _QUIET_DEVIATIONS * floor.deviation_db:
        floor.loud_s += floor.step_s
        return
    floor.loud_s = 0.0
    floor.quiet_s = min(floor.quiet_s + floor.step_s, _MEMORY_S)
    floor.level_db += excess * floor.step_s / floor.quiet_s
    if excess < 0.0:  # Faint sounds and echoes widen only the upper side.
        share = 2.0 * floor.step_s / (floor.quiet_s + _FIRST_DEVIATION_WORTH_S + 2.0 * floor.step_s)
        deviation = math.sqrt((1.0 - share) * floor.deviation_db**2 + share * excess**2)
        floor.deviation_db = min(max(deviation, _LEAST_DEVIATION_DB), _MOST_DEVIATION_DB)

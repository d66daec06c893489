"""Tells a syllable from the echo of those before it, in a place where quiet has ceased to come between them.

The constants were chosen on Bengalese and zebra finch song, dry and with a reverberation time of 0.4 s.
"""

from typing import Any

import numpy as np

from echoic.compiled import kernel

FALL_DB_A_SECOND = 100.0
LONGEST_UNBROKEN_S, MEMORY_S, RINGING_SHARE = 0.3, 2.0, 0.02
"""A place rings if this share of its latest loud time lay in unbroken sound that was longer than that."""

ECHO = np.dtype(
    [
        ("step_s", "f8"),
        ("depth_db", "f8"),  # 0 if no echo is allowed for.
        ("level_db", "f8"),  # What the echo of all so far could reach.
        ("unbroken_s", "f8"),
        ("ringing", "f8"),
    ],
    align=True,
)


@kernel
def is_echo(echo: Any, level_db: float, is_loud: bool) -> bool:
    """Take the next level. In a dry place nothing is an echo, as a dip there belongs to its syllable."""
    echo.level_db = max(echo.level_db - FALL_DB_A_SECOND * echo.step_s, level_db - echo.depth_db)
    echo.unbroken_s = echo.unbroken_s + echo.step_s if is_loud else 0.0
    if is_loud:
        echo.ringing += ((echo.unbroken_s > LONGEST_UNBROKEN_S) - echo.ringing) * echo.step_s / MEMORY_S
    return bool(echo.depth_db > 0 and echo.ringing > RINGING_SHARE and level_db < echo.level_db)


@kernel
def forget_ringing(echo: Any) -> None:
    """The unbroken sound was a background that rose, as when a fan starts or a muted input opens."""
    echo.ringing = echo.unbroken_s = 0.0

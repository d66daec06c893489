"""Decides, from one level after another, where sounds begin and end. Times are in frames."""

from typing import Any

import numpy as np

from echoic.compiled import kernel

NOTHING, OPENED, CLOSED, OVERRAN = range(4)

GATE = np.dtype(
    [
        ("margin_deviations", "f8"),
        ("depth_db", "f8"),
        ("shortest_gap", "i8"),
        ("longest_sound", "i8"),
        ("is_open", "?"),
        ("onset", "i8"),  # The first loud frame.
        ("offset", "i8"),  # The frame after the last loud one.
        ("peak_db", "f8"),
    ],
    align=True,
)


@kernel
def step_gate(gate: Any, floor: Any, frame: int, level_db: float) -> int:
    """Take the level of the next frame, and say what happened."""
    threshold = floor.level_db + gate.margin_deviations * floor.deviation_db
    if not gate.is_open:
        if level_db <= threshold:
            return NOTHING
        gate.is_open = True
        gate.onset, gate.offset, gate.peak_db = frame, frame + 1, level_db
        return OPENED
    gate.peak_db = max(gate.peak_db, level_db)
    if level_db > max(threshold, gate.peak_db - gate.depth_db):
        gate.offset = frame + 1
    elif frame + 1 - gate.offset >= gate.shortest_gap:
        gate.is_open = False
        return CLOSED
    if frame + 1 - gate.onset >= gate.longest_sound:
        gate.is_open = False
        return OVERRAN
    return NOTHING

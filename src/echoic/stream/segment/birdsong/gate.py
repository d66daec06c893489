"""Decides, from one level after another, where sounds begin and end. Times are in frames."""

from typing import Any

import numpy as np

from echoic.compiled import kernel
from echoic.stream.segment.birdsong.finder import CLOSED, NOTHING, OPENED, OVERRAN

CONVINCING = 5.0
"""A sound is announced once its levels, in margins above the floor, add up to this. Flickers never do."""
CLICK_GAP = 2

GATE = np.dtype(
    [
        ("margin_deviations", "f8"),
        ("depth_db", "f8"),
        ("shortest_gap", "i8"),
        ("lead_in_gap", "i8"),
        ("longest_click", "i8"),
        ("shortest_sound", "i8"),
        ("longest_sound", "i8"),
        ("is_open", "?"),
        ("is_announced", "?"),
        ("conviction", "f8"),
        ("onset", "i8"),  # The first loud frame.
        ("offset", "i8"),  # The frame after the last loud one.
        ("peak_db", "f8"),
    ],
    align=True,
)


@kernel
def step_gate(gate: Any, floor: Any, frame: int, level_db: float) -> int:
    """Take the level of the next frame, and say what happened."""
    margins = (level_db - floor.level_db) / (gate.margin_deviations * floor.deviation_db)
    if not gate.is_open:
        if margins <= 1:
            return NOTHING
        gate.is_open, gate.conviction = True, 0.0
        gate.onset, gate.peak_db = frame, level_db
    gate.peak_db = max(gate.peak_db, level_db)
    if margins > 1 and level_db > gate.peak_db - gate.depth_db:
        gate.offset = frame + 1
        gate.conviction += margins
        if not gate.is_announced and gate.conviction >= CONVINCING:
            gate.is_announced = True
            return OPENED
    elif frame + 1 - gate.offset >= _closing_gap(gate):
        return _close(gate, CLOSED)
    if frame + 1 - gate.onset >= gate.longest_sound:
        return _close(gate, OVERRAN)
    return NOTHING


@kernel
def _closing_gap(gate: Any) -> int:
    length = gate.offset - gate.onset
    if length <= gate.longest_click:
        return CLICK_GAP
    return int(gate.lead_in_gap if length < gate.shortest_sound else gate.shortest_gap)


@kernel
def _close(gate: Any, outcome: int) -> int:
    was_announced = gate.is_announced
    gate.is_open = gate.is_announced = False
    return outcome if was_announced else NOTHING

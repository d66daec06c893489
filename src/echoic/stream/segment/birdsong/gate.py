"""Decides, from one level after another, where sounds begin and end. Times are in frames."""

from typing import Any

import numpy as np

from echoic.compiled import kernel
from echoic.stream.segment.birdsong.echo import ECHO, forget_ringing, is_echo
from echoic.stream.segment.birdsong.finder import CLOSED, NOTHING, OPENED, REJECTED
from echoic.stream.segment.birdsong.noise_floor import restart_floor

CONVINCING = 5.0
"""A sound is announced once its levels, in margins above the floor, add up to this. Flickers never do."""
CLICK_GAP = 2
LEAP_FRAMES, LEAP_DB, FAINT_DB = 6, 11.0, 22.0
SHORTEST_LEAD_IN, LONGEST_LEAD_IN, PAUSE = 18, 45, 100
"""After a pause, a faint sound of such a length that ends in a leap is a breath or a rustle, not the start
of the syllable. Chosen on a juvenile zebra finch, so that adult finches' soft beginnings stay whole."""
LONGEST_OPENING, OPENING_FALL_DB, FIRST_KNOWN = 300, 25.0, 7
"""An input that starts loud and soon falls this far began in a syllable. That is dated to its first level."""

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
        ("trims_edges", "?"),
        ("peaks_db", "f8", (LEAP_FRAMES,)),  # As the peak stood at each of the latest frames.
        ("leapt_at", "i8"),
        ("last_syllable", "i8"),  # Where it ended.
        ("opening_db", "f8"),  # The peak since the input began; NaN once a sound has been announced.
        ("echo", ECHO),
    ],
    align=True,
)


@kernel
def step_gate(gate: Any, floor: Any, frame: int, level_db: float) -> int:
    """Take the level of the next frame, and say what happened."""
    margins = (level_db - floor.level_db) / (gate.margin_deviations * floor.deviation_db)
    if is_echo(gate.echo, level_db, margins > 1):
        margins = 0.0
    if not gate.is_open:
        if margins <= 1:
            return _notice_opening(gate, frame, level_db)
        gate.is_open, gate.conviction = True, 0.0
        gate.onset, gate.peak_db = frame - (LEAP_FRAMES // 2 if gate.leapt_at == frame - 1 else 0), level_db
    if _ends_lead_in(gate, floor, frame, level_db):
        gate.offset, gate.leapt_at = min(gate.offset, frame - LEAP_FRAMES // 2), frame
        return _close(gate, REJECTED)
    gate.peak_db = max(gate.peak_db, level_db)
    if margins > 1 and level_db > gate.peak_db - gate.depth_db:
        gate.offset = frame + 1
        gate.conviction += margins
        if not gate.is_announced and gate.conviction >= CONVINCING:
            gate.is_announced, gate.opening_db = True, np.nan
            return OPENED
    elif frame + 1 - gate.offset >= _closing_gap(gate):
        return _close(gate, CLOSED)
    if frame + 1 - gate.onset >= gate.longest_sound:
        restart_floor(floor, level_db)
        forget_ringing(gate.echo)
        return _close(gate, REJECTED)
    return NOTHING


@kernel
def _notice_opening(gate: Any, frame: int, level_db: float) -> int:
    if not gate.trims_edges or frame >= LONGEST_OPENING or np.isnan(gate.opening_db):
        return NOTHING
    gate.opening_db = max(gate.opening_db, level_db)
    if level_db > gate.opening_db - OPENING_FALL_DB:
        return NOTHING
    gate.is_open = gate.is_announced = True
    gate.onset, gate.offset, gate.peak_db, gate.opening_db = FIRST_KNOWN, frame + 1, gate.opening_db, np.nan
    return OPENED


@kernel
def _ends_lead_in(gate: Any, floor: Any, frame: int, level_db: float) -> bool:
    before_db = gate.peaks_db[frame % LEAP_FRAMES]
    gate.peaks_db[frame % LEAP_FRAMES] = max(gate.peak_db, level_db)
    is_due = (
        SHORTEST_LEAD_IN <= frame - gate.onset <= LONGEST_LEAD_IN and gate.onset - gate.last_syllable >= PAUSE
    )
    return bool(
        gate.trims_edges and is_due and before_db < min(level_db - LEAP_DB, floor.level_db + FAINT_DB)
    )


@kernel
def _closing_gap(gate: Any) -> int:
    length = gate.offset - gate.onset
    if length <= gate.longest_click:
        return CLICK_GAP
    return int(gate.lead_in_gap if length < gate.shortest_sound else gate.shortest_gap)


@kernel
def _close(gate: Any, outcome: int) -> int:
    was_announced = gate.is_announced
    if outcome == CLOSED and gate.offset - gate.onset >= gate.shortest_sound:
        gate.last_syllable = gate.offset
    gate.is_open = gate.is_announced = False
    return outcome if was_announced else NOTHING

"""From the network's parts of a sound to where each sound begins and ends. Times are in frames.

Evidence for a beginning adds up until it opens a sound. The best paths through that sound's beginning, middle
and end then compete with those that have left it, for the background or the beginning of the next. Evidence
is in nats, and the constants were chosen on three Bengalese finches and a zebra finch.
"""

import math
from typing import Any

import numpy as np

from echoic.compiled import Samples, inner_kernel
from echoic.models.ear.network import AGE, AGE_UNIT, BACKGROUND, BEGINNING, END, MIDDLE, OLDEST
from echoic.stream.segment.birdsong.finder import CLOSED, NOTHING, OPENED, REJECTED

NEXT = 4
MOST_A_FRAME, CLOSING, LEAST_CHANCE = 3.0, 5.0, 1e-3
STEPS = (
    (BACKGROUND, NEXT, 0),
    (END, NEXT, 0),
    (MIDDLE, NEXT, 4),
    (END, BACKGROUND, 0),
    (MIDDLE, BACKGROUND, 4),
    (BEGINNING, BACKGROUND, 6),
    (MIDDLE, END, 0),
    (BEGINNING, MIDDLE, 0),
)
"""From, to, and the cost. In this order no path takes two steps in one frame."""

EXTENT = np.dtype(
    [
        ("opening", "f8"),  # The evidence that opens a sound.
        ("longest", "i8"),
        ("chances", "f8", (NEXT,)),  # Of each part, in the latest frame.
        ("evidence", "f8"),
        ("paths", "f8", (NEXT + 1,)),
        ("left_at", "i8", (NEXT + 1,)),
        ("is_open", "?"),
        ("opened", "i8"),
        ("onset", "f8"),
        ("offset", "i8"),
    ],
    align=True,
)


@inner_kernel
def follow_extent(extent: Any, outputs: Samples, frame: int) -> int:
    chances, top, total = extent.chances, max(outputs[0], outputs[1], outputs[2], outputs[3]), 0.0
    for part in range(NEXT):
        chances[part] = math.exp(outputs[part] - top)
        total += chances[part]
    for part in range(NEXT):
        chances[part] /= total
    starting = chances[BEGINNING] + (0.0 if extent.is_open else chances[MIDDLE])
    log_odds = math.log((starting + 1e-9) / (1 - starting + 1e-9))
    extent.evidence = max(0.0, extent.evidence + min(max(log_odds, -MOST_A_FRAME), MOST_A_FRAME))
    if extent.is_open:
        return _extend(extent, frame)
    if extent.evidence < extent.opening:
        return NOTHING
    extent.is_open, extent.opened, extent.evidence = True, frame, 0.0
    extent.onset = max(frame - min(max(outputs[AGE] * AGE_UNIT, 0.0), OLDEST), extent.offset - 0.5)
    for state in range(NEXT + 1):
        extent.paths[state] = 0.0 if state == BEGINNING else -np.inf
    return OPENED


@inner_kernel
def inside(extent: Any) -> float:
    """The best path that is still in the sound."""
    return float(max(extent.paths[BEGINNING], extent.paths[MIDDLE], extent.paths[END]))


@inner_kernel
def _extend(extent: Any, frame: int) -> int:
    paths, left_at = extent.paths, extent.left_at
    for source, state, cost in STEPS:
        if paths[source] - cost > paths[state]:
            paths[state] = paths[source] - cost
            left_at[state] = left_at[source] if source == BACKGROUND else frame
    for state in range(NEXT + 1):
        paths[state] += math.log(extent.chances[BEGINNING if state == NEXT else state] + LEAST_CHANCE)
    after = NEXT if paths[NEXT] > paths[BACKGROUND] else BACKGROUND
    lead = paths[after] - inside(extent)
    if lead < -CLOSING:
        extent.evidence = 0.0  # It was for this sound's own beginning.
    if lead > CLOSING:
        extent.is_open, extent.offset = False, left_at[after]
        return CLOSED
    if frame - extent.onset >= extent.longest:
        extent.is_open, extent.offset = False, frame
        return REJECTED
    return NOTHING

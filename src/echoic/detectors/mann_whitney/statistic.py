"""Kernels for the Mann-Whitney statistic of every split of the values held.

Each value keeps its centred rank, the sum of sign(value − other) over all the others. Pairs on one side
of a split cancel, so the split's U is the sum of the ranks before it.
"""

import math

import numpy as np

from echoic.compiled import Floats, Records, kernel

# The values held lie at start:stop. `seen` counts those since the restart, with any that slid out.
PROGRESS = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("seen", "i8"),
        ("window", "i8"),
        ("statistic", "f8"),
        ("threshold", "f8"),
    ]
)
# Rows of the `held` array. SCORES is scratch: U² / (k (n − k)) for the split after k values, at k − 1.
VALUES, RANKS, SCORES = range(3)
FIRST_SPLIT = 2


@kernel(inline="always")
def _sign(difference: float) -> int:
    return int(difference > 0) - int(difference < 0)


@kernel
def _rank_newest(values: Floats, ranks: Floats, leaving: float) -> None:
    """Rank the last value among the rest, and take out one that left. NaN, which has no sign, for none."""
    newest = values[-1]
    total = 0
    for index in range(len(values) - 1):
        sign = _sign(values[index] - newest)
        ranks[index] += sign - _sign(values[index] - leaving)
        total -= sign
    ranks[-1] = total


@kernel
def _statistic(ranks: Floats, scores: Floats) -> float:
    """Only the running sum is serial; the other loops are kept apart from it so that they vectorise."""
    count = len(ranks)
    total = 0
    for index in range(count):
        total += int(ranks[index])
        scores[index] = total
    splits = scores[FIRST_SPLIT - 1 : count - FIRST_SPLIT]
    for index in range(len(splits)):
        before = float(index + FIRST_SPLIT)
        splits[index] = splits[index] * splits[index] / (before * (count - before))
    # Positive floats order as their bit patterns do, and a maximum of integers vectorises.
    patterns = splits.view(np.int64)
    best = 0
    for index in range(len(patterns)):
        best = max(best, patterns[index])
    return math.sqrt(np.int64(best).view(np.float64) * 3 / (count + 1))


@kernel
def step(progress: Records, held: Floats, thresholds: Floats, value: float) -> bool:
    """Take one value. True if the caller must act: on a change, or because `held` is used to its end."""
    now = progress[0]
    leaving = math.nan
    if now["stop"] - now["start"] == now["window"]:
        leaving = held[VALUES, now["start"]]
        now["start"] += 1
    held[VALUES, now["stop"]] = value
    now["stop"] += 1
    now["seen"] += 1
    start, stop = now["start"], now["stop"]
    _rank_newest(held[VALUES, start:stop], held[RANKS, start:stop], leaving)
    now["threshold"] = thresholds[min(now["seen"], len(thresholds) - 1)]
    tested = now["threshold"] < math.inf
    now["statistic"] = _statistic(held[RANKS, start:stop], held[SCORES]) if tested else 0.0
    return bool(now["statistic"] > now["threshold"] or stop == held.shape[1])


@kernel
def steps(progress: Records, held: Floats, thresholds: Floats, values: Floats) -> int:
    """Take values until they run out or the caller must act. Returns how many were taken."""
    for index in range(len(values)):
        if step(progress, held, thresholds, values[index]):
            return index + 1
    return len(values)

"""Simulate the thresholds of the sequential Mann-Whitney test and write them into the package.

A threshold makes the chance of a false alarm at one value, given none before, 1 / ARL0 (Hawkins
and Deng, 2010). The statistic depends only on ranks, so uniform values stand for every continuous
distribution. Takes a few minutes on one core:

    python -m scripts.simulate_thresholds
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numba
import numpy as np

from support.null_statistics import STEP, statistics

TABLE = Path(__file__).resolve().parents[1] / "src/echoic/detectors/mann_whitney/threshold_table.py"

ARL0S = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
STARTUPS = (10, 14, 20, 30, 50, 100, 250)
# Thresholds move quickly just after start-up and slowly later, so later ages are pooled more widely.
AGE_EDGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024, 2048)
# A run costs the square of its length: many short ones, and fewer long ones.
RUNS_BY_LENGTH = {128: 1_500_000, 384: 500_000, 2_304: 60_000}
VALUES_BY_WINDOW = {30: 2e8, 36: 2e8, 45: 2e8, 64: 2e8, 96: 2e8, 160: 2e8, 320: 1.5e8, 1_024: 1e8}
FEWEST_SURVIVORS = 2_000
FEWEST_ALARMS = 500

LANES = 64
LEVELS = 8_000


def null_statistics(rng, length, window):
    return statistics(rng.random((length, LANES), np.float32), window)


def block_maxima(rng, length, runs):
    """For each start-up, the largest statistic of each run in each block of ages that the run covers."""
    edges = {s: [s - 1 + age for age in AGE_EDGES if s - 1 + age <= length] for s in STARTUPS}
    maxima = {s: [] for s in STARTUPS if len(edges[s]) > 1}
    batch = 2_048
    for _ in range(runs // batch):
        paths = np.hstack([null_statistics(rng, length, length) for _ in range(batch // LANES)])
        for startup, found in maxima.items():
            found.append(np.array([paths[a:b].max(axis=0) for a, b in pairwise(edges[startup])]))
    return {startup: np.hstack(found) for startup, found in maxima.items()}


def growing_thresholds(groups, arl0):
    """One threshold per block of ages, each set among the runs that passed all the earlier ones."""
    alive = [np.ones(group.shape[1], bool) for group in groups]
    thresholds = []
    for block, (start, stop) in enumerate(pairwise(AGE_EDGES)):
        reaching = [(g[block], a) for g, a in zip(groups, alive, strict=True) if block < len(g)]
        counts = sum(np.bincount(maxima[passed], minlength=LEVELS) for maxima, passed in reaching)
        if counts.sum() < FEWEST_SURVIVORS:
            thresholds.append(thresholds[-1])
            continue
        passing = counts.cumsum() / counts.sum()
        thresholds.append(np.abs(passing - (1 - 1 / arl0) ** (stop - start)).argmin())
        for maxima, passed in reaching:
            passed &= maxima <= thresholds[-1]
    return thresholds


@numba.njit
def count_alarms(paths, quiet, at_risk, alarms):
    """For every level at once, as differences: values after `quiet` below it, and those that cross it."""
    length, lanes = paths.shape
    behind, ahead = paths.copy(), paths.copy()
    # Maxima from each end of fixed blocks give the maximum of any span of that length in one step.
    for now in range(1, length):
        back = length - 1 - now
        if now % quiet:
            for lane in range(lanes):
                behind[now, lane] = max(behind[now, lane], behind[now - 1, lane])
        if (back + 1) % quiet:
            for lane in range(lanes):
                ahead[back, lane] = max(ahead[back, lane], ahead[back + 1, lane])
    for now in range(quiet, length):
        for lane in range(lanes):
            peak = max(ahead[now - quiet, lane], behind[now - 1, lane])
            at_risk[peak] += 1
            if paths[now, lane] > peak:
                alarms[peak] += 1
                alarms[paths[now, lane]] -= 1


def sliding_thresholds(rng, window, values, of_smaller_window):
    """One threshold per ARL0 for a full window, given no alarm for two windows' time.

    Less would not do: a stretch that stands out as it leaves the window tended to do so as it came in.
    Where hardly any run lasts that long, the smaller window's threshold stands.
    """
    quiet, length = 2 * window, 40_000
    at_risk, alarms = np.zeros((2, LEVELS), np.int64)
    for _ in range(int(values / (length * LANES))):
        count_alarms(null_statistics(rng, window + length, window)[window:], quiet, at_risk, alarms)
    at_risk, alarms = at_risk.cumsum(), alarms.cumsum()
    hazard = np.where(at_risk >= FEWEST_SURVIVORS, alarms / np.maximum(at_risk, 1), 1)
    return [
        np.abs(np.log(hazard * arl0 + 1e-9)).argmin()
        if values * np.exp(-quiet / arl0) / arl0 >= FEWEST_ALARMS
        else of_smaller_window[column]
        for column, arl0 in enumerate(ARL0S)
    ]


def table_source(growing, sliding, seed):
    def row(numbers):
        return "(" + ", ".join(str(int(number)) for number in numbers) + ")"

    ages = tuple((start + stop - 1) / 2 for start, stop in pairwise(AGE_EDGES))
    lines = [
        f'"""Written by scripts/simulate_thresholds.py with seed {seed}. Do not edit."""',
        "",
        "# fmt: off",
        "# ruff: noqa: E501",
        f"UNIT = {STEP}",
        f"ARL0S = {ARL0S}",
        f"STARTUPS = {STARTUPS}",
        f"WINDOWS = {tuple(VALUES_BY_WINDOW)}",
        "# Values since the first one tested.",
        f"AGES = ({', '.join(f'{age:g}' for age in ages)})",
        "",
        "# While values accumulate: by start-up, ARL0 and age.",
        "GROWING = (",
    ]
    for by_arl0 in growing:
        lines += ["    (", *(f"        {row(by_age)}," for by_age in by_arl0), "    ),"]
    lines += [")", "", "# Once the window slides: by window and ARL0.", "SLIDING = ("]
    return "\n".join([*lines, *(f"    {row(by_arl0)}," for by_arl0 in sliding), ")", ""])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=TABLE)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)

    groups = [block_maxima(rng, length, runs) for length, runs in RUNS_BY_LENGTH.items()]
    growing = [
        [growing_thresholds([group[startup] for group in groups if startup in group], arl0) for arl0 in ARL0S]
        for startup in STARTUPS
    ]
    sliding = []
    for window, values in VALUES_BY_WINDOW.items():
        sliding.append(sliding_thresholds(rng, window, values, sliding[-1] if sliding else None))
    options.out.write_text(table_source(growing, sliding, options.seed))


if __name__ == "__main__":
    main()

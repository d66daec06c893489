"""The evidence that a share has changed, from its hits and tries in each run."""

import math

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, Integers, kernel
from echoic.detectors.regime.runs import means

FEWEST_EARLIER, LONGEST_DELAY, SPELL = 12, 60, 4
"""In runs."""
TILTS = np.geomspace(0.1, 16, 32)


def dispersion_of(sums: Floats, counts: Floats, length: int) -> float:
    """How many times more runs differ, beyond doubt, than they would if each choice were made afresh."""
    greatest = 1.0
    for spell in (1, SPELL):
        squares = spells = 0.0
        for rows in (slice(-length), slice(-length, None)):
            hits, tries = _in_spells(sums[rows], spell), _in_spells(counts[rows], spell)
            if 0 < (share := hits.sum() / tries.sum()) < 1:
                squares += float(tries[tries > 0] @ (means(hits, tries) - share) ** 2) / (share * (1 - share))
                spells += int(np.count_nonzero(tries)) - 1
        greatest = max(greatest, _beyond_doubt(squares / max(spells, 1), spells))
    return greatest


def _in_spells(runs: Floats, spell: int) -> Floats:
    return np.asarray(np.add.reduceat(runs, np.arange(0, len(runs), spell)))


def _beyond_doubt(ratio: float, freedom: float) -> float:
    """A ratio of variances, less its standard error: it would be above 1 by chance half of the time."""
    return max(1.0, ratio / (1 + math.sqrt(2 / max(freedom, 1))))


def run_evidence(scores: Floats, later: int) -> float:
    """Minus the log of the chance that so many of the runs, drawn at random, score as high as the latest.

    This is Chernoff's bound, so odd bouts count for no more than their rarity. Spells lessen it.
    """
    earlier, latest = np.split(scores - scores[:-later].mean(), [-later])
    population = np.append(earlier, latest.max())  # The past may just have happened to have no such run.
    tilts = TILTS / (population.std() + 1e-9)
    cumulants = np.log(np.exp(np.outer(tilts, population - population.max())).mean(axis=1))
    bound = later * float(np.max(tilts * (latest.mean() - population.max()) - cumulants))
    spells = _in_spells(earlier, SPELL)
    dependence = _beyond_doubt(float(spells @ spells / (earlier @ earlier + 1e-9)), len(spells))
    return bound * len(earlier) / len(scores) / dependence


@kernel
def best_splits(
    table: NDArray[np.float32],
    counts: Integers,
    groups: Integers,
    visits: Floats,
    fewest: int,
    smallest: float,
) -> tuple[Floats, Integers]:
    """For each group, the greatest log likelihood ratio for new shares in the latest rows, and how many.

    A column counts if its share moved by `smallest`, in at least `fewest` rows that have their `visits`.
    """
    columns = len(counts)
    totals, latest = np.zeros(columns), np.zeros(columns)
    for row in range(len(table)):
        for column in range(columns):
            totals[column] += table[row, column]
    branches = np.flatnonzero((totals > 0) & (totals < totals[counts]))
    nats, summed, lengths = np.zeros(columns), np.zeros(columns), np.zeros(columns, np.int64)
    for length in range(1, min(len(table) - FEWEST_EARLIER, max(LONGEST_DELAY, 2 * fewest)) + 1):
        for column in range(columns):
            latest[column] += table[len(table) - length, column]
        summed[:] = 0.0
        for branch in branches:
            hits, tries, group = latest[branch], latest[counts[branch]], groups[branch]
            old_hits, old_tries = totals[branch] - hits, totals[counts[branch]] - tries
            moved = abs(hits * old_tries - old_hits * tries)
            if length < fewest or tries < visits[length - 1] or moved <= smallest * tries * old_tries:
                continue
            summed[group] += _fit(hits, tries) + _fit(old_hits, old_tries)
            summed[group] -= _fit(hits + old_hits, tries + old_tries)
            if summed[group] > nats[group]:
                nats[group], lengths[group] = summed[group], length
    return nats, lengths


@kernel
def _fit(hits: float, tries: float) -> float:
    if hits == 0 or hits == tries:
        return 0.0
    return hits * math.log(hits / tries) + (tries - hits) * math.log1p(-hits / tries)

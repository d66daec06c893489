"""Totals for each run of whole bouts. Sounds depend on each other, but runs hardly do."""

import math
from collections import defaultdict

import numpy as np

from echoic.compiled import Floats
from echoic.detectors.regime.observations import Observation

SHORTEST_RUN, USUAL_RUN, LONGEST_RUN, PAUSE = 24, 64, 112, 2.5
"""A run may end after a pause of so many seconds, after any bout, or anywhere. Close bouts are alike."""
MOST_COLUMNS, MORE_COLUMNS = 1024, 64

Key = tuple[tuple[str, ...], str]
"""A subject, and what is summed of it. Over the subject's count, that sum is a share or a mean."""
COUNT = ""


class Runs:
    """A row for each of the latest runs, oldest first, and a column for each key."""

    def __init__(self, rows: int) -> None:
        self.table = np.zeros((rows, 0), np.float32)
        self.columns: dict[Key, int] = {}
        self.counts = np.zeros(0, np.int64)
        """For each column, that of its subject's count."""
        self.filled, self._sounds, self._time = 0, 0, 0.0
        self.open: defaultdict[Key, float] = defaultdict(float)

    def is_full(self, sound: Observation) -> bool:
        """Call it for each sound, before adding what is known of it, and `close` the run if it is."""
        pause, self._time, self._sounds = sound.time - self._time, sound.time, self._sounds + 1
        if sound.previous is not None:
            return self._sounds >= LONGEST_RUN
        return self._sounds >= (SHORTEST_RUN if pause > PAUSE else USUAL_RUN)

    def add(self, subject: tuple[str, ...], what: str, value: float = 1.0, count: int = 1) -> None:
        self.open[subject, COUNT] += count
        self.open[subject, what] += value

    def close(self) -> None:
        run, self.open, self._sounds = self.open, defaultdict(float), 0
        self.table[:-1] = self.table[1:]
        self.table[-1] = 0
        self.filled = min(self.filled + 1, len(self.table))
        if new := [key for key in run if key not in self.columns]:
            self._widen(new)
        known = [key for key in run if key in self.columns]
        self.table[-1, [self.columns[key] for key in known]] = [run[key] for key in known]

    def of(self, key: Key) -> tuple[Floats, Floats]:
        """The key's sums and its subject's counts, in each row."""
        sums, counts = (
            self.table[:, self.columns[name]].astype(float)
            if name in self.columns
            else np.zeros(len(self.table))
            for name in (key, (key[0], COUNT))
        )
        return sums, counts

    def _widen(self, new: list[Key]) -> None:
        """A subject's count comes before its sums, so that no sum is ever kept without it."""
        keys = list(self.columns)
        if len(keys) + len(new) > MOST_COLUMNS:
            needed, used = {subject for subject, _ in new}, np.abs(self.table).sum(axis=0)
            keys = [key for key in keys if used[self.columns[key]] or key[0] in needed]
            self.table = np.ascontiguousarray(self.table[:, [self.columns[key] for key in keys]])
        keys = (keys + new)[:MOST_COLUMNS]
        if (lacking := len(keys) - self.table.shape[1]) > 0:
            self.table = np.pad(self.table, ((0, 0), (0, lacking + MORE_COLUMNS)))
        self.columns = {key: column for column, key in enumerate(keys)}
        self.counts = np.array([self.columns[subject, COUNT] for subject, _ in keys], np.int64)


def means(sums: Floats, counts: Floats) -> Floats:
    """Of the runs that had the subject."""
    return sums[counts > 0] / counts[counts > 0]


def rank_statistic(earlier: Floats, later: Floats) -> float:
    """Mann-Whitney's, standardised with a correction for ties. Positive if the later values rank higher."""
    pooled = np.concatenate([earlier, later])
    ordered, size = np.sort(pooled), len(pooled)
    ranks = np.searchsorted(ordered, pooled, "left") + np.searchsorted(ordered, pooled, "right") - size
    variance = (
        len(earlier) * len(later) * float(np.square(ranks, dtype=float).sum()) / max(1, size * (size - 1))
    )
    return float(ranks[len(earlier) :].sum()) / math.sqrt(variance) if variance else 0.0

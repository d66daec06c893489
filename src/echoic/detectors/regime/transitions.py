"""Watches how often each label follows the one, two and three before it.

Surprise misses some changes of syntax: if a branch moves from 0.5 to 0.8, either way still costs one bit.
Here each transition's share in the latest runs is set against its share in those before, for every split.
Mann-Whitney's test on the runs must agree, and the counts must hold enough evidence for the budget.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from echoic.compiled import Integers
from echoic.detectors.regime.observations import Demand, Finding, Observation
from echoic.detectors.regime.runs import Key, Runs, rank_statistic
from echoic.detectors.regime.shares import FEWEST_EARLIER, best_splits, dispersion_of, run_evidence
from echoic.events import Moved

WINDOW, FEWEST_RUNS = 180, 3
RAREST_CONTEXT = 0.02
LONGEST_CONTEXT, LENIENT_THRESHOLD = 3, 2.5
MUSIC_THRESHOLD, MUSIC_RUNS = 6.3, 20
"""Every tune has turns of its own, so only a change that many runs share will do."""
RARE, REPEATS, UNEVEN = 0.2, 0.02, 1.15
BOUND_SLACK = 3.5
"""Nats by which the bound on whole runs may fall short of the evidence of single choices."""
SOUNDS_A_TRIAL, NATS_A_CONTEXT, NATS_FOR_QUIRKS = 900, 0.5, 8.0
"""One chance of a false alarm comes in so many sounds. Each further context in a group costs evidence."""


class TransitionWatch:
    def __init__(self, smallest: float, *, is_music: bool = False) -> None:
        self._smallest, self._longest_context = smallest, 1 if is_music else LONGEST_CONTEXT
        self._threshold = MUSIC_THRESHOLD if is_music else LENIENT_THRESHOLD
        self._fewest_later = MUSIC_RUNS if is_music else FEWEST_RUNS
        self._runs = Runs(WINDOW)
        self._starts = deque[int](maxlen=WINDOW + 1)
        self._context: tuple[str, ...] = ()
        self._heard: defaultdict[Key, int] = defaultdict(int)
        self._group()
        self.moved = Moved(None, "", 0.0, 0.0)
        """The transition of the latest finding."""

    def update(self, number: int, observation: Observation, demand: Demand | None) -> Finding | None:
        finding = None
        if not self._starts:
            self._starts.append(number)
        if self._runs.is_full(observation):
            for (context, label), times in self._heard.items():
                for first in range(len(context)):
                    self._runs.add(context[first:], label, times, times)
            self._heard.clear()
            self._runs.close()
            self._starts.append(number)
            finding = self._examine(demand) if demand else None
        context = () if observation.previous is None else self._context
        self._heard[context, observation.label] += 1
        self._context = (*context, observation.label)[-self._longest_context :]
        return finding

    def _examine(self, demand: Demand) -> Finding | None:
        needed = math.log(demand.budget / SOUNDS_A_TRIAL)
        best = max(
            self._candidates(needed, demand.shortest), key=lambda candidate: candidate[0], default=None
        )
        if best is None or best[0] < needed:
            return None
        self.moved = best[2]
        return best[1]

    def _candidates(self, needed: float, shortest: int) -> Iterator[tuple[float, Finding, Moved]]:
        runs = self._runs
        spans = self._starts[-1] - np.array(self._starts)[-2::-1]
        fewest = max(FEWEST_RUNS, int(np.searchsorted(spans, shortest)) + 1)
        visits = RAREST_CONTEXT * spans
        if self._grouped is not runs.columns:
            self._group()
        table, sizes = runs.table[-runs.filled :], (fewest, self._smallest)
        nats, lengths = best_splits(table, runs.counts, self._groups, visits, *sizes)
        for group in np.flatnonzero(nats >= needed).tolist():
            if candidate := self._weighed(
                np.flatnonzero(self._groups == group), nats[group], int(lengths[group])
            ):
                yield candidate

    def _group(self) -> None:
        """Contexts that differ only in their earliest label pool their evidence for an outcome."""
        self._grouped, ids = self._runs.columns, dict[tuple[int, Key], int]()
        names = [(len(context), (context[1:] or context, label)) for context, label in self._grouped]
        self._groups = np.array([ids.setdefault(name, len(ids)) for name in names], np.int64)

    def _weighed(self, columns: Integers, nats: float, length: int) -> tuple[float, Finding, Moved] | None:
        runs = self._runs
        sums, counts = (
            runs.table[-runs.filled :, some].astype(float) for some in (columns, runs.counts[columns])
        )
        before, after, overall = (
            sums[rows].sum(axis=0) / np.maximum(counts[rows].sum(axis=0), 1)
            for rows in (slice(-length), slice(-length, None), slice(None))
        )
        tries = counts[-length:].sum(axis=0) * counts[:-length].any(axis=0)
        gains = tries * (after - before) ** 2 * (np.abs(after - before) >= self._smallest)
        ways = np.sign(after - before) * (gains > gains.max() / 4)
        visits = counts @ np.abs(ways)
        scores = ((sums - overall * counts) @ ways / np.sqrt(np.maximum(visits, 1)))[visits > 0]
        later = np.count_nonzero(visits[-length:])
        if later < self._fewest_later or len(scores) - later < FEWEST_EARLIER:
            return None
        if (statistic := rank_statistic(scores[:-later], scores[-later:])) < self._threshold:
            return None
        leader = int(gains.argmax())
        context, label = list(runs.columns)[columns[leader]]
        if not self._is_news(context, label, length, float(after[leader] - before[leader])):
            return None
        dispersion = dispersion_of(sums[:, leader], counts[:, leader], length)
        evidence = min(nats / dispersion, run_evidence(scores, int(later)) + BOUND_SLACK)
        is_quirky = dispersion > UNEVEN or self._is_quirky(context, float(before[leader]))
        return (
            evidence
            - NATS_A_CONTEXT * (len(columns) + 2 * (len(context) > 2) - 1)
            - NATS_FOR_QUIRKS * is_quirky,
            Finding(
                self._starts[-1 - length], "up" if ways[leader] > 0 else "down", statistic, self._threshold
            ),
            Moved(context[-1], label, float(before[leader]), float(after[leader]), context[:-1]),
        )

    def _is_quirky(self, context: tuple[str, ...], share: float) -> bool:
        """Repeats and rare turns are many, and differ from bout to bout. True branches are few."""
        repeats, visits = (column.sum() for column in self._runs.of((context[-1:], context[-1])))
        return bool(repeats > REPEATS * visits) or (len(context) == 1 and min(share, 1 - share) < RARE)

    def _is_news(self, context: tuple[str, ...], label: str, length: int, size: float) -> bool:
        """A long context must show what a short one does not. Surprise is quicker with short ones' jumps."""
        if len(context) == 1:
            return length >= 2 * FEWEST_RUNS
        sums, counts = self._runs.of((context[1:], label))
        before, after = (
            sums[rows].sum() / max(counts[rows].sum(), 1) for rows in (slice(-length), slice(-length, None))
        )
        return bool((after - before) / size < 0.5)

"""Watches how often each label follows each other.

Surprise misses some changes of syntax: if a branch moves from 0.5 to 0.8, either way still costs one bit.
Here each transition has its own Mann-Whitney test, on its share in each run of whole bouts. Bouts are as
good as independent, so the test's own promise holds.
"""

from collections import Counter, defaultdict, deque

import numpy as np

from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.observations import Finding, Observation
from echoic.events import NOISE

SHORTEST_RUN, LONGEST_RUN = 32, 192
WINDOW = 250
MOST_TESTS = 256
RAREST_CONTEXT = 0.02


class TransitionWatch:
    def __init__(self, smallest: float) -> None:
        self._smallest = smallest
        self._run: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._start = self._runs = self._tests_made = 0
        self._tests: dict[str, dict[str, MannWhitney]] = {}
        self._starts: dict[str, deque[int]] = {}
        """For each context, where the runs that had it began."""
        self.shares = (0.0, 0.0)
        """Before and after, for the transition of the latest finding."""

    def update(self, number: int, observation: Observation, budget: float) -> Finding | None:
        finding = None
        if number - self._start >= (SHORTEST_RUN if observation.previous is None else LONGEST_RUN):
            finding = self._close_run(number, budget)
        if observation.previous is not None and observation.label != NOISE:
            self._run[observation.previous][observation.label] += 1
        return finding

    def _close_run(self, number: int, budget: float) -> Finding | None:
        run, start, self._runs = self._run, self._start, self._runs + 1
        self._run, self._start = defaultdict(Counter), number
        # A power of two, so that thresholds are seldom worked out anew.
        arl0 = 1 << int(max(100, budget * max(self._tests_made, 1) * self._runs / number)).bit_length()
        finding = None
        for context, counts in run.items():
            for label in counts:
                self._begin_test(context, label)
            if context not in self._tests:
                continue
            starts, visits = self._starts[context], counts.total()
            starts.append(start)
            for label, test in self._tests[context].items():
                test.arl0 = arl0
                if not test.probe(counts[label] / visits) or visits < RAREST_CONTEXT * (number - start):
                    continue
                change = test.best_split()
                if abs(change.after - change.before) >= self._smallest:
                    began = starts[change.change_point - change.detection_time]
                    finding = Finding(began, change.direction, change.statistic, change.threshold)
                    self.shares = (change.before, change.after)
        return finding

    def _begin_test(self, context: str, label: str) -> None:
        if label in self._tests.get(context, ()) or self._tests_made == MOST_TESTS:
            return
        test = self._tests.setdefault(context, {})[label] = MannWhitney(window=WINDOW)
        test.scan(np.zeros(len(self._starts.setdefault(context, deque(maxlen=WINDOW)))))
        self._tests_made += 1

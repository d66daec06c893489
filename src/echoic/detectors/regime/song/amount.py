"""Watches how much a bird sings, against what it sang at the same time on earlier days."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats
from echoic.detectors.regime.observations import AMOUNT, Finding, Observation, RegimeChange
from echoic.detectors.regime.runs import rank_statistic
from echoic.detectors.regime.snapshot import FORMAT, placeholder

SLOT, SLOTS, DAYS, FEWEST_DAYS = 1800.0, 48, 15, 2
"""Seconds in a slot and slots in a day; the days kept, and how many a slot must have been heard on."""
QUIET_DAY = 1.65
"""An ordinary day may have as little as this many times `change.amount` of the usual song."""
NATS, THRESHOLD = 5.5, 2.5
LEAST_OF_A_DAY, STOPPED = 0.25, 0.08
SLOTS_A_SPELL = 4
"""Birds sing in spells, so the amount's scatter is measured over so many slots."""
PAUSE, BOUTS_REMEMBERED = 5.0, 200


class AmountWatch:
    """Its days run from the first song. `due` is when `close` must be called next."""

    def __init__(self, smallest: float) -> None:
        self._smallest = smallest
        self._sung, self._heard = np.zeros((2, DAYS * SLOTS))
        """For each slot, oldest first: its syllables, and the share of it that had input."""
        self._starts: deque[Observation] = deque(maxlen=SLOTS)
        self.due, self._count, self._deaf = math.inf, 0, 0.0
        self._syllables, self._bouts, self._last_time = 0.0, 0.0, -math.inf
        self._expected_share, self._since_report = 1.0, SLOTS
        """After a report it expects as little as was reported, until the bird recovers."""

    def count(self, sound: Observation) -> None:
        self._count += 1
        if sound.time - self._last_time > PAUSE:
            kept = 1 - 1 / BOUTS_REMEMBERED
            self._syllables, self._bouts = kept * self._syllables, kept * self._bouts + 1
        self._syllables, self._last_time = self._syllables + 1, sound.time
        if self.due == math.inf and self._smallest:
            self.due = sound.time + SLOT
            self._starts.append(sound)

    def lose(self, start: float, end: float) -> None:
        while self.due < end:
            self._deaf += self.due - start
            start = self.due
            self._advance(placeholder(start))
        self._deaf += end - start if self.due < math.inf else 0.0

    def close(self, now: Observation, *, is_dead: bool) -> RegimeChange | None:
        """`is_dead` says that the input is digital silence."""
        self._deaf = SLOT if is_dead and not self._count else self._deaf
        starts = list(self._starts)
        self._advance(now)
        return self._examine(starts)

    def _advance(self, now: Observation) -> None:
        self._sung = np.append(self._sung[1:], self._count)
        self._heard = np.append(self._heard[1:], max(0.0, 1 - self._deaf / SLOT))
        self._count, self._deaf, self._since_report = 0, 0.0, min(self._since_report + 1, SLOTS)
        self._starts.append(now)
        self.due = self.due + SLOT if self._sung.any() else math.inf

    def _examine(self, starts: list[Observation]) -> RegimeChange | None:
        sung, heard = self._sung.reshape(DAYS, SLOTS), self._heard.reshape(DAYS, SLOTS)
        days = heard[:-1].sum(axis=0)
        known = days > FEWEST_DAYS - 0.5
        usual = known * sung[:-1].sum(axis=0) / np.maximum(days, 1)
        expected = usual * heard
        if sung[-1] @ known >= QUIET_DAY * self._smallest * expected[-1].sum() > 0:
            self._expected_share = 1.0 if self._since_report == SLOTS else self._expected_share
        longest = min(self._since_report, len(starts))
        got, due = (np.cumsum(slots[::-1])[:longest] for slots in (sung[-1] * known, expected[-1]))
        bar = self._smallest * self._expected_share * due
        low = (got < bar) & (due >= LEAST_OF_A_DAY * usual.sum())
        if not low.any() or known.mean() <= 0.5 * heard[-1].mean():
            return None
        # Song comes at least a bout at a time, and what is usual was itself measured on few days.
        scatter = max(_scatter(sung[:-1] * known, expected[:-1]), self._syllables / max(self._bouts, 1), 1)
        scatter *= 1 + 0.5 / days[known].mean()
        quiet = np.maximum(QUIET_DAY * bar, 1e-9)
        nats = low * (got * np.log(np.maximum(got, 1e-9) / quiet) + quiet - got) / scatter
        length = int(nats.argmax()) + 1
        singing = expected > 0.25 * usual.mean()
        shares = sung / np.maximum(expected, 1e-9)
        statistic = -rank_statistic(shares[:-1][singing[:-1]], shares[-1, -length:][singing[-1, -length:]])
        if nats.max() < NATS or statistic < THRESHOLD:
            return None
        before, after = float(due[length - 1]), float(got[length - 1])
        half = int(np.searchsorted(due, before / 2))  # Its start may have been ordinary.
        share = min(after / before, float(got[half] / due[half]))
        self._expected_share, self._since_report = share * (share > STOPPED), 0
        return RegimeChange(starts[-length], AMOUNT, Finding(0, "down", statistic, THRESHOLD), before, after)

    def state(self) -> dict[str, Any]:
        numbers = [
            self._count,
            self._since_report,
            self._deaf,
            self._expected_share,
            self._syllables,
            self._bouts,
        ]
        return {
            "format": FORMAT,
            "slots": np.array([self._sung, self._heard]),
            "numbers": np.array(numbers, float),
            "due": np.array([self.due] if self.due < math.inf else []),
        }

    def restore(self, state: Mapping[str, Any], shift: float) -> None:
        saved = SavedArrays(state, "detector's", FORMAT)
        self._sung, self._heard = saved.floats("slots", (2, DAYS * SLOTS), 0, 1e12)
        count, since, *numbers = saved.floats("numbers", (6,), 0, 1e12).tolist()
        self._deaf, self._expected_share, self._syllables, self._bouts = numbers
        self._count, self._since_report = int(count), int(min(since, SLOTS))
        self.due = shift + float(np.min(saved.floats("due", (None,), -1e12, 1e12), initial=math.inf))
        if self.due < math.inf:
            self._starts.extend(placeholder(self.due - SLOT * back) for back in range(SLOTS, 0, -1))


def _scatter(sung: Floats, expected: Floats) -> float:
    """The variance of a count over its mean, once each day's own total is allowed for."""
    sung, expected = (slots.reshape(len(slots), -1, SLOTS_A_SPELL).sum(axis=2) for slots in (sung, expected))
    expected *= (sung.sum(axis=1) / np.maximum(expected.sum(axis=1), 1e-9))[:, None]
    days = max(2, int(expected.any(axis=1).sum()))
    return float(np.square(sung - expected).sum() / max(expected.sum(), 1e-9) * days / (days - 1))

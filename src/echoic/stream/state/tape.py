"""Holds the latest sound until it is known what to keep, and hands that to a thread that may wait."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from echoic.compiled import Samples
from echoic.errors import OutputError
from echoic.events import Decision, Event

LONGEST_SECONDS, SLACK_SECONDS = 600.0, 10.0
"""The most that is held, and the time that a sound may take to be reported."""
MOST_WAITING = 100

log = logging.getLogger(__name__)


class Cut(NamedTuple):
    first: int
    last: int
    blocks: list[tuple[int, Samples]]

    def samples(self) -> Samples:
        """As 24-bit files hold them. What was lost is silent."""
        samples = np.zeros((self.last - self.first, *self.blocks[0][1].shape[1:]), np.float32)
        for start, block in self.blocks:
            if (first := max(start, self.first)) < (last := min(start + len(block), self.last)):
                samples[first - self.first : last - self.first] = block[first - start : last - start]
        return np.asarray(np.clip(np.nan_to_num(samples), -1, 1))


class Keeper(ABC):
    """The pipeline's thread calls `hear` and `offer`. Another calls `write`."""

    def __init__(self, rate: int) -> None:
        self._rate, self._position = rate, 0
        self._blocks: deque[tuple[int, Samples]] = deque()
        self._writes: deque[Callable[[], None]] = deque()
        self.dropped = 0
        self.failure: str | None = None

    @abstractmethod
    def hear(self, position: int, heard: Samples, frames: Samples) -> None:
        """`frames` has every channel. Call it before the pipeline has them."""

    @abstractmethod
    def offer(self, events: Sequence[Event | Decision]) -> None: ...

    @property
    def has_news(self) -> bool:
        return bool(self._writes)

    def write(self, *, finished: bool = False) -> None:
        while self._writes:
            try:
                self._writes.popleft()()
                self.failure = None
            except (OutputError, OSError) as error:
                if not self.failure:
                    log.warning("recording has stopped, and listening goes on: %s", error)
                self.dropped, self.failure = self.dropped + 1, str(error)

    def _hold(self, position: int, block: Samples, since: float) -> None:
        """What came before the stream time `since` is let go."""
        while self._blocks and self._blocks[0][0] + len(self._blocks[0][1]) < since * self._rate:
            self._blocks.popleft()
        self._blocks.append((position, block))
        self._position = position + len(block)

    def _cut(self, start: float, end: float) -> Cut:
        first = max(self._blocks[0][0], round(start * self._rate))
        return Cut(first, max(first, min(self._position, round(end * self._rate))), list(self._blocks))

    def _queue(self, write: Callable[[], None]) -> None:
        if len(self._writes) < MOST_WAITING:
            self._writes.append(write)
        else:
            self.dropped += 1

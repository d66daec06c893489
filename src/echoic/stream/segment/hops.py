"""Turns blocks of any size into the fixed hops that aubio needs."""

import math
from abc import abstractmethod

import numpy as np

from echoic.compiled import Samples
from echoic.stream.segment.sounds import Report, Segmenter


def power_of_two(samples: float) -> int:
    return 1 << round(math.log2(samples))


def level_db(samples: Samples) -> float:
    """The level without any DC offset, in dB of full scale."""
    mean = float(samples.sum()) / len(samples)
    return 10 * math.log10(max(float(samples @ samples) / len(samples) - mean * mean, 1e-20))


class HopSegmenter(Segmenter):
    """Calls `_step` once per hop, with the latest `history` samples at hand."""

    def __init__(self, rate: int, hop: int, history: int) -> None:
        self._rate, self._hop, self._history = rate, hop, history
        self._buffer = np.zeros(history + max(history, 64 * hop), np.float32)
        self._now = 0
        """Samples since the stream began, up to the end of the current hop."""
        self._cursor = self._filled = history
        self._reports: list[Report] = []

    @abstractmethod
    def _step(self, hop: Samples) -> None: ...

    @abstractmethod
    def _break_off(self) -> None:
        """Finish any open sound and forget the signal so far."""

    def _latest(self, count: int) -> Samples:
        return self._buffer[self._cursor - count : self._cursor]

    def push(self, samples: Samples) -> list[Report]:
        buffer, hop = self._buffer, self._hop
        self._reports = []
        while len(samples):
            if self._filled == len(buffer):
                kept = buffer[self._cursor - self._history :]
                buffer[: len(kept)] = kept
                self._cursor, self._filled = self._history, len(kept)
            taken = samples[: len(buffer) - self._filled]
            samples = samples[len(taken) :]
            buffer[self._filled : self._filled + len(taken)] = taken
            self._filled += len(taken)
            for end in range(self._cursor + hop, self._filled + 1, hop):
                self._cursor = end
                self._now += hop
                self._step(buffer[end - hop : end])
        return self._reports

    def interrupt(self, lost_samples: int) -> list[Report]:
        self._reports = []
        self._now += self._filled - self._cursor
        self._break_off()
        self._now += lost_samples
        self._buffer[:] = 0
        self._cursor = self._filled = self._history
        return self._reports

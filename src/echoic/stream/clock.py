"""Maps stream time, which counts samples, to the computer's clocks."""

import time
from collections import deque
from datetime import UTC, datetime

import numpy as np

SECONDS_REMEMBERED = 120
SECONDS_BEFORE_DRIFT = 5
GREATEST_DRIFT = 1e-3
STEP = 0.05


class StreamClock:
    """A running estimate of offset and drift against `time.perf_counter`.

    Input can arrive late but never early, so the estimate is a line under each second's earliest arrival.
    """

    def __init__(self) -> None:
        self._line = (0.0, time.perf_counter(), 0.0)
        """A stream time, the offset there, and the drift: one value, as other threads read it."""
        self._earliest: deque[tuple[float, float]] = deque(maxlen=SECONDS_REMEMBERED)
        self._pending: tuple[float, float] | None = None
        self._second_ends = 0.0

    def start(self, stream_time: float, arrival: float) -> None:
        """Begin again from one arrival, as after lost input."""
        self._line = (stream_time, arrival - stream_time, self._line[2])
        self._earliest.clear()
        self._pending, self._second_ends = (stream_time, arrival - stream_time), stream_time + 1

    def observe(self, stream_time: float, arrival: float) -> None:
        """The input up to `stream_time` had been captured by `arrival`."""
        if self._pending is None:
            self.start(stream_time, arrival)
            return
        offset = arrival - stream_time
        if stream_time >= self._second_ends:
            self._refit(self._pending)
            self._pending, self._second_ends = (stream_time, offset), stream_time + 1
        elif offset < self._pending[1]:
            self._pending = (stream_time, offset)
        if arrival < self.moment(stream_time):
            self._line = (stream_time, offset, self._line[2])

    def moment(self, stream_time: float) -> float:
        """When `stream_time` was, on `time.perf_counter`."""
        anchor, offset, drift = self._line
        return stream_time + offset + drift * (stream_time - anchor)

    def utc(self, stream_time: float) -> datetime:
        return datetime.fromtimestamp(time.time() + self.moment(stream_time) - time.perf_counter(), UTC)

    def _refit(self, latest: tuple[float, float]) -> None:
        self._earliest.append(latest)
        recent = list(self._earliest)[-2:]
        if all(at + offset - self.moment(at) > STEP for at, offset in recent):
            self._earliest = deque(recent, SECONDS_REMEMBERED)  # A pipe stalled and did not catch up.
        times, offsets = np.array(self._earliest).T
        times -= latest[0]
        drift = self._line[2]
        if len(times) >= SECONDS_BEFORE_DRIFT:
            half = len(times) // 2
            residuals = offsets - drift * times
            early, late = residuals[:half].argmin(), half + residuals[half:].argmin()
            if times[late] - times[early] >= len(times) / 4:
                slope = (offsets[late] - offsets[early]) / (times[late] - times[early])
                drift = min(max(float(slope), -GREATEST_DRIFT), GREATEST_DRIFT)
        self._line = (latest[0], float((offsets - drift * times).min()), drift)

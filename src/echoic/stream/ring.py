"""The latest samples of a stream."""

import numpy as np

from echoic.compiled import Samples


class SampleRing:
    """One thread writes. Another may read, and then asks `holds` whether it was overtaken."""

    def __init__(self, length: int, position: int = 0) -> None:
        self._ring = np.zeros(length, np.float32)
        self.position = position
        """The number of the next sample."""

    def hear(self, samples: Samples) -> None:
        kept = samples[-len(self._ring) :]
        start = (self.position + len(samples) - len(kept)) % len(self._ring)
        room = len(self._ring) - start
        self._ring[start : start + len(kept)] = kept[:room]
        self._ring[: max(0, len(kept) - room)] = kept[room:]
        self.position += len(samples)

    def skip(self, count: int) -> None:
        silence = min(count, len(self._ring))
        self.position += count - silence
        self.hear(np.zeros(silence, np.float32))

    def read(self, first: int, last: int) -> Samples:
        start = first % len(self._ring)
        return self._ring.take(np.arange(start, start + min(last, self.position) - first), mode="wrap")

    def holds(self, first: int) -> bool:
        return self.position - first <= len(self._ring)

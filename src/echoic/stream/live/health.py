"""Tells a dead or overdriven input from a quiet one."""

import math

from echoic.compiled import Samples, vector_kernel
from echoic.stream.live.status import InputState

FULL_SCALE = 0.999
CLIPPED_SAMPLES, CLIPPING_SHOWN = 3, 10.0
LEVEL_SECONDS = 0.5


class InputMeter:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._power = self._seconds = 0.0
        self._clipped_at = -math.inf
        self.silent_for = 0.0
        """Seconds in which no sample has differed from the next: a live microphone always has some hiss."""

    @property
    def level_db(self) -> float:
        return 10 * math.log10(max(self._power, 1e-20))

    def hear(self, samples: Samples) -> None:
        energy, clipped, changes = _measure(samples)
        seconds = len(samples) / self._rate
        self._seconds += seconds
        if math.isfinite(energy):
            self._power += (energy - len(samples) * self._power) / (len(samples) + LEVEL_SECONDS * self._rate)
        self.silent_for = 0.0 if changes else self.silent_for + seconds
        if clipped >= CLIPPED_SAMPLES:
            self._clipped_at = self._seconds

    def state(self, silent_after: float) -> InputState:
        if self.silent_for > silent_after:
            return "silent"
        return "clipping" if self._seconds - self._clipped_at < CLIPPING_SHOWN else "ok"


@vector_kernel
def _measure(samples: Samples) -> tuple[float, int, int]:
    energy, clipped, changes = 0.0, 0, 0
    for place in range(len(samples)):
        energy += samples[place] * samples[place]
        clipped += abs(samples[place]) >= FULL_SCALE
        changes += abs(samples[place] - samples[0]) > 0
    return energy, clipped, changes

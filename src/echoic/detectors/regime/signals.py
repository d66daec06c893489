"""Turns an observation into signals whose level stays put while the source does.

Their references age by sounds heard and not by the clock, so a night changes nothing.
"""

import math
from collections.abc import Hashable
from typing import NamedTuple

from echoic.config.change import ChangeSettings
from echoic.detectors.regime.observations import (
    ACOUSTIC,
    PITCH_SHIFT,
    REJECTIONS,
    SEQUENCE,
    TEMPO,
    Observation,
)
from echoic.detectors.regime.room import OF_ROOM
from echoic.events import NOISE
from echoic.models.ppm_decay import PPMDecay

REFERENCE_ORDER, REFERENCE_HALF_LIFE = 1, 10_000
"""Longer contexts are slower to learn, and raise false alarms meanwhile."""
ORDINARY_BITS, GREATEST_BITS = 3.0, 10.0
"""Branches cost up to `ORDINARY_BITS`. Only surprise beyond that is watched, so the motif's place is not."""
SMALLEST_FALL_BITS = 1.0
"""Learning lowers surprise too, but not by this much."""
OUTLIER, PITCH_OUTLIER = 4.0, 2.0
"""One sound counts for at most this many smallest changes. A noisy syllable's pitch can be far out."""
MEMORY, MOST_KEYS = 1000, 20_000
BOUT_START = 0


class Reading(NamedTuple):
    watched: float
    shown: float
    """In the user's units."""


class RunningMeans:
    """The running mean of a value for each label, or pair of labels."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._means: dict[Hashable, tuple[float, int]] = {}

    def departure(self, key: Hashable, value: float) -> float | None:
        """How far the value is from its key's mean, within the limit. None the first time."""
        if key not in self._means:
            if len(self._means) < MOST_KEYS:
                self._means[key] = (value, 1)
            return None
        mean, count = self._means[key]
        departure = min(max(value - mean, -self._limit), self._limit)
        # The first few values move the mean freely, in case the very first was an outlier.
        step = departure if count > 4 else value - mean
        self._means[key] = (mean + step / (count + 1), min(count + 1, MEMORY))
        return departure


class Signals:
    def __init__(self, settings: ChangeSettings, *, is_song: bool) -> None:
        sequence = settings.sequence_surprise
        tempo = math.log1p(settings.tempo)
        acoustic = settings.acoustic_surprise
        # The HMM's learning lowers acoustic surprise without limit, so only a rise counts.
        watched = {
            SEQUENCE: (sequence, max(sequence, SMALLEST_FALL_BITS)),
            ACOUSTIC: (acoustic, math.inf),
            TEMPO: (tempo, tempo),
            REJECTIONS: (settings.rejections, math.inf),
            PITCH_SHIFT: (settings.pitch_shift, settings.pitch_shift),
        }
        room = {name: share * settings.room_db for name, share in OF_ROOM.items() if is_song}
        watched |= {name: (size, size) for name, size in (room | settings.features).items()}
        self.smallest = {name: sizes for name, sizes in watched.items() if sizes[0]}
        """The smallest rise and fall worth reporting, for each signal that is on."""
        self._usual = {
            name: RunningMeans(OUTLIER * rise)
            for name, (rise, _) in self.smallest.items()
            if name not in (SEQUENCE, REJECTIONS)
        }
        self._reference = PPMDecay(
            16, order_bound=REFERENCE_ORDER, ltm_half_life=REFERENCE_HALF_LIFE, max_contexts=50_000
        )
        self._symbols: dict[str, int] = {}
        self._last_time = math.nan
        self._strangest = OUTLIER * acoustic

    def read(self, number: int, observation: Observation) -> dict[str, Reading]:
        readings = {SEQUENCE: self._sequence(number, observation)} if SEQUENCE in self.smallest else {}
        is_noise = observation.label == NOISE
        if REJECTIONS in self.smallest and ACOUSTIC in observation.values:
            readings[REJECTIONS] = Reading(float(is_noise), float(is_noise))
        interval, self._last_time = observation.time - self._last_time, observation.time
        if is_noise:
            return readings
        for name, usual in self._usual.items():
            if name == TEMPO:
                if observation.previous not in (None, NOISE) and interval > 0:
                    slower = usual.departure((observation.previous, observation.label), math.log(interval))
                    if slower is not None:
                        readings[name] = Reading(-slower, math.exp(-slower))
            elif (value := observation.values.get(name)) is not None:
                departure = usual.departure(observation.label, value)
                if departure is None and name == ACOUSTIC:
                    departure = self._strangest  # A sound of a new kind is as strange as any can be.
                if departure is not None:
                    limit = PITCH_OUTLIER * self.smallest[name][0] if name == PITCH_SHIFT else math.inf
                    readings[name] = Reading(min(max(departure, -limit), limit), departure)
        return readings

    def _sequence(self, number: int, observation: Observation) -> Reading:
        symbol = self._symbols.setdefault(observation.label, len(self._symbols) + 1)
        if symbol == self._reference.alphabet_size:
            self._reference.grow(2 * symbol)
        if observation.previous is None:
            self._reference.new_sequence()
            self._reference.learn(BOUT_START, number)
        bits = self._reference.update(symbol, number).information_content
        return Reading(min(max(bits, ORDINARY_BITS), GREATEST_BITS), bits)

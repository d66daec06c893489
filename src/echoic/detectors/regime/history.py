"""The latest observations of a regime, with their signals, packed tightly: each of many streams has one."""

import math
from array import array
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from echoic.detectors.regime.observations import ACOUSTIC, Observation
from echoic.detectors.regime.signals import Reading

LENGTH = 5000


class History:
    def __init__(self, signals: Sequence[str]) -> None:
        self._signals, self._inputs = list(signals), list(dict.fromkeys([*signals, ACOUSTIC]))
        self._entries: deque[tuple[str, str | None, str, bytes]] = deque(maxlen=LENGTH)

    def __deepcopy__(self, _: object) -> "History":
        twin = History(self._signals)
        twin._entries = self._entries.copy()
        return twin

    def append(self, sound: Observation, readings: Mapping[str, Reading]) -> None:
        numbers = [sound.time, sound.sound_index, sound.onset]
        numbers += [sound.values.get(name, math.nan) for name in self._inputs]
        numbers += [readings[name].shown if name in readings else math.nan for name in self._signals]
        self._entries.append((sound.label, sound.previous, sound.source, array("d", numbers).tobytes()))

    def unpacked(self) -> Iterator[tuple[Observation, dict[str, float]]]:
        """Each observation, with its signals as users see them. Later arrivals do not change it."""
        return map(self._unpack, list(self._entries))

    def _unpack(self, entry: tuple[str, str | None, str, bytes]) -> tuple[Observation, dict[str, float]]:
        label, previous, source, packed = entry
        time, index, onset, *rest = array("d", packed)
        values, shown = (
            {name: number for name, number in zip(names, numbers, strict=False) if not math.isnan(number)}
            for names, numbers in ((self._inputs, rest), (self._signals, rest[len(self._inputs) :]))
        )
        return Observation(label, previous, time, values, int(index), onset, source), shown

"""Notices at once when nearly every transition is one that has not been heard."""

from collections import Counter

from echoic.detectors.regime.observations import Finding, Observation
from echoic.detectors.regime.stretch import Stretch

ENOUGH, FEWEST_KINDS = 20, 4
MOST_PAIRS = 20_000


class SyntaxWatch:
    def __init__(self) -> None:
        self._known: set[tuple[str | None, str]] = set()
        self._doubtful = Counter[tuple[str | None, str]]()
        self._stretch = Stretch(ENOUGH)

    def update(self, number: int, sound: Observation) -> Finding | None:
        pair = sound.previous, sound.label
        is_new = pair not in self._known
        finding = self._stretch.update(number, 1.0 if is_new else -1.0)
        if is_new:
            self._doubtful[pair] += 1
        if self._doubtful and (not self._stretch.length or number < 5 * ENOUGH):
            self._known.update(self._doubtful if len(self._known) < MOST_PAIRS else ())
            self._doubtful.clear()
            self._stretch.clear()
        return finding if len(self._doubtful) >= FEWEST_KINDS else None

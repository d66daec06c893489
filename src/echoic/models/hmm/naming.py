"""The labels of the online HMM's states. States that sound alike share one."""

from collections.abc import Collection, Iterable
from itertools import count

import numpy as np

from echoic.compiled import Floats, Integers, kernel
from echoic.events import NOISE
from echoic.models.hmm.emissions import squared_distance
from echoic.models.hmm.learning import Memory, Shapes

UNNAMED = ""
ESTABLISHED = 4
"""A state lends its label once it has heard this many sounds."""
RECURRING = 6
"""A state with a borrowed label gets a lasting one after this many."""
RESEMBLING, ALIKE = 7.0, 1.5
"""Squared distances for each feature: within `RESEMBLING` a label is borrowed, within `ALIKE` it is kept.

Chosen on three Bengalese finches.
"""


def label_name(number: int) -> str:
    """Name 0, 1, … as a, b, … z, aa, ab, …"""
    rest, letter = divmod(number, 26)
    return (label_name(rest - 1) if rest else "") + chr(ord("a") + letter)


def unused_name(taken: Collection[str]) -> str:
    return next(name for name in map(label_name, count()) if name not in taken)


class Names:
    """A young state borrows the label of one that it resembles, as it may be just an odd rendition.

    One that resembles none is named at once, unless the bird's types are `known` from a fit: then it counts
    as noise until it has recurred.
    """

    def __init__(self, slots: int, names: Iterable[str] = (), *, known: bool = False) -> None:
        given = list(names)
        self.by_state = given + [UNNAMED] * (slots - len(given))
        self._known = known

    def label(self, state: int, memory: Memory, shapes: Shapes, barred: Collection[str] = ()) -> str:
        """It borrows no label that is `barred`."""
        if name := self.by_state[state]:
            return name
        kin, distance = self.nearest(memory.means[state], memory, shapes, barred)
        if memory.heard[state] < RECURRING:
            if distance < RESEMBLING:
                return kin
            if self._known:
                return NOISE
        self.by_state[state] = kin if distance < ALIKE and kin != NOISE else unused_name(self.by_state)
        return self.by_state[state]

    def nearest(
        self, vector: Floats, memory: Memory, shapes: Shapes, barred: Collection[str] = ()
    ) -> tuple[str, float]:
        """The label of the closest established state, and its squared distance for each feature."""
        lenders = np.array([bool(name) and name not in barred for name in self.by_state]) & (
            memory.heard >= ESTABLISHED
        )
        state, distance = closest(vector, np.flatnonzero(lenders), memory.means, shapes.whiteners)
        return self.by_state[state], distance / len(vector)

    def divide(self, parent: int, child: int) -> None:
        """A state has split. A fitted type stays one type, but what leaves the noise is a new one."""
        same_type = self._known and self.by_state[parent] != NOISE
        self.by_state[child] = self.by_state[parent] if same_type else unused_name(self.by_state)


@kernel
def closest(vector: Floats, candidates: Integers, means: Floats, whiteners: Floats) -> tuple[int, float]:
    best, least = 0, np.inf
    for state in candidates:
        distance = squared_distance(whiteners[state], means[state], vector)
        if distance < least:
            best, least = state, distance
    return best, least

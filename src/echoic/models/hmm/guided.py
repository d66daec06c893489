"""The online HMM beside an ear that already knows a singer's types, and leaves it the new ones.

A sound that the ear takes for a stranger is filtered as any other, except that no known type may claim it.
A sound that the ear names goes to that type's states. But the ear forgives much, and may take a new type for
a known one, so the HMM also watches for odd renditions that form a type of their own.
"""

from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from echoic.compiled import Floats
from echoic.config.hmm import HMMSettings
from echoic.events import NOISE
from echoic.models.hmm.learning import vacate
from echoic.models.hmm.naming import RECURRING, RESEMBLING, closest, unused_name
from echoic.models.hmm.online import Inference, OnlineHMM
from echoic.models.hmm.splitting import start_from

BARRED, UNLIKELY = 1e4, 2.0
"""In nats: against the states of another known type, and those of a new one if the ear names the sound."""
ODD, APART, APART_FOR_WIDTH = 1.6, 1.3, 0.7
"""In squared deviations for each feature, from the fitted type: for an odd sound, and for a group of them.
These and the next were chosen on three Bengalese finches, with one type at a time cut out of the song."""
REMEMBERED, BESIDE, ODD_SHARE, ODD_ELSEWHERE = 400, 25, 0.4, 0.12
"""A new type's sounds have one predecessor, are that share of what follows it under their name, and come
within so many sounds of ordinary renditions. A changed type leaves no ordinary ones, and a changed room makes
other sounds odd too."""


class _Named(NamedTuple):
    pair: tuple[str | None, str]
    """The label before, and the ear's."""
    is_odd: bool
    vector: Floats | None
    """Whitened, if it was odd and took its turn with ordinary ones."""


class GuidedHMM(OnlineHMM):
    def __init__(self, settings: HMMSettings, spread: Floats, types: Collection[str]) -> None:
        self._types = frozenset(types)
        super().__init__(settings, spread)

    def reset(self) -> None:
        super().reset()
        self._given: str | None = None
        self._previous: str | None = None
        self._count = 0
        self._as_fitted: tuple[Floats, Floats] | None = None
        self._last: dict[tuple[str, bool], int] = {}
        """When a type last came, ordinary or odd."""
        self._named: deque[_Named] = deque(maxlen=REMEMBERED)

    def warm_up(self) -> None:
        """Run the kernel that only a new type reaches."""
        vacate(self._memory)

    def new_sequence(self) -> None:
        super().new_sequence()
        self._previous = None

    def hear(self, vector: Floats, given: str | None, learn: bool) -> Inference:
        """`given` is the ear's label, or None for a stranger."""
        self._given, self._count = given, self._count + 1
        inference = self.update(vector, learn) if given is None else self._hear_named(vector, given, learn)
        self._previous = self._previous if inference.label == NOISE else inference.label
        return inference

    def _hear_named(self, vector: Floats, given: str, learn: bool) -> Inference:
        white, pair = self._whitening @ vector, (self._previous, given)
        is_odd = self._distance(white, given) > ODD
        ordinary, odd = (self._last.get((given, kind), -BESIDE) for kind in (False, True))
        self._last[given, is_odd] = self._count
        is_suspect = is_odd and self._count - ordinary < BESIDE and self._odd_share(pair) < 2 * ODD_ELSEWHERE
        # A known type's state that learned from a new type would soon claim all of it.
        inference = self.update(vector, learn and not is_suspect)
        if learn and inference.label == given:
            takes_turns = is_suspect and ordinary > odd
            self._named.append(_Named(pair, is_odd, white if takes_turns else None))
            if takes_turns and self._previous is not None:
                self._consider(pair, inference.state)
        return inference

    def _handicaps(self) -> Floats:
        given, types, names = self._given, self._types, self._names.by_state
        if given is None:
            return np.array([BARRED * (name in types) for name in names])
        # The last is for a state yet unborn.
        others = (BARRED if name in types or name in ("", NOISE) else UNLIKELY for name in (*names, ""))
        return np.array(
            [0.0 if name == given else other for name, other in zip((*names, ""), others, strict=True)]
        )

    def _label(self, state: int, white: Floats) -> str:
        if state >= 0:
            return self._names.label(state, self._memory, self._shapes, self._types)
        kin, distance = self._names.nearest(white, self._memory, self._shapes, self._types)
        return kin if distance < RESEMBLING else NOISE

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._as_fitted = self._as_fitted or (self._memory.means.copy(), self._shapes.whiteners.copy())

    def _distance(self, white: Floats, given: str) -> float:
        """From the type as it was fitted: a state that learns would soon find odd sounds ordinary."""
        assert self._as_fitted
        names = self._names.by_state[: int(self._memory.fitted.sum())]
        states = np.array([state for state, name in enumerate(names) if name == given], np.int64)
        return closest(white, states, *self._as_fitted)[1] / len(white)

    def _odd_share(self, apart_from: tuple[str | None, str]) -> float:
        others = [named.is_odd for named in self._named if named.pair != apart_from]
        return sum(others) / (len(others) + RECURRING)

    def _consider(self, pair: tuple[str | None, str], state: int) -> None:
        alike = [named.vector for named in self._named if named.pair == pair][-3 * RECURRING :]
        group = np.array([vector for vector in alike if vector is not None])
        if len(group) < max(RECURRING, ODD_SHARE * len(alike)):
            return
        apart = self._distance(group.mean(axis=0), pair[1])
        if self._odd_share(pair) < ODD_ELSEWHERE and apart > max(
            APART, APART_FOR_WIDTH * group.var(axis=0).mean()
        ):
            self._add_type(group, state)

    def _add_type(self, group: Floats, parent: int) -> None:
        memory, names = self._memory, self._names
        child = vacate(memory)
        names.by_state[child], memory.usage[child] = unused_name(names.by_state), len(group)
        memory.counts[child] = (
            memory.counts[parent] * len(group) / max(memory.counts[parent].sum(), len(group))
        )
        memory.counts[:, child] = ODD_SHARE * memory.counts[:, parent]
        start_from(memory, self._shapes, child, group)
        self._named.clear()

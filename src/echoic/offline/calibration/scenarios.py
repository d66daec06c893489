"""Streams made by drawing a user's own recordings at random, and changes to plant in them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from echoic.detectors.regime.observations import Observation

Take = Sequence[Observation]
"""One recording's sounds, or one bout's."""
Edit = Callable[[Take], Take]

COMMON = 0.05
"""Changes are planted on labels that make up at least this share of the sounds."""
SHORTEST_PAUSE, LONGEST_PAUSE = 2.0, 300.0


def unchanged(take: Take) -> Take:
    return take


def stretched(factor: float) -> Edit:
    return lambda take: [
        sound._replace(time=sound.time * factor, duration=sound.duration * factor) for sound in take
    ]


def placed(take: Take, start: float) -> Iterator[Observation]:
    previous = None
    for sound in take:
        yield Observation(
            sound.label, sound.previous and previous, sound.time - take[0].time + start, *sound[3:]
        )
        previous = sound.label


def draw(
    takes: Sequence[Take], count: int, rng: np.random.Generator, edit: Edit = unchanged, start: float = 0.0
) -> Iterator[Observation]:
    """Whole takes with pauses between, until there are at least `count` sounds."""
    now = start
    for _ in range(100 * count):
        if count <= 0:
            return
        take = edit(takes[int(rng.integers(len(takes)))])
        if not take:
            continue
        now += SHORTEST_PAUSE * (LONGEST_PAUSE / SHORTEST_PAUSE) ** rng.random()
        yield from placed(take, now)
        now += take[-1].time - take[0].time
        count -= len(take)


@dataclass
class Planter:
    """Each method gives the edit before the change and the edit after it."""

    takes: Sequence[Take]
    rng: np.random.Generator

    def __post_init__(self) -> None:
        counts = Counter(sound.label for take in self.takes for sound in take)
        self._labels = sorted(counts)
        common = [
            label
            for place, (label, count) in enumerate(counts.most_common())
            if place < 2 or count >= COMMON * counts.total()
        ]
        self._first, self._second = (
            common[place] for place in np.resize(self.rng.permutation(len(common)), 2)
        )

    def swap(self) -> tuple[Edit, Edit]:
        roles = {self._first: self._second, self._second: self._first}
        return unchanged, _relabelled(lambda label: roles.get(label, label))

    def random(self) -> tuple[Edit, Edit]:
        labels, rng = self._labels, self.rng
        return unchanged, _relabelled(
            lambda label: labels[rng.integers(len(labels))] if rng.random() < 0.1 else label
        )

    def drop(self) -> tuple[Edit, Edit]:
        return unchanged, self._without_first

    def new(self) -> tuple[Edit, Edit]:
        return self._without_first, unchanged

    def tempo(self) -> tuple[Edit, Edit]:
        return unchanged, stretched(1.1 ** float(self.rng.choice([-1, 1])))

    def branch(self) -> tuple[Edit, Edit]:
        split = self.splitter()
        return split(0.5), split(0.8)

    def splitter(self) -> Callable[[float], Edit]:
        """Makes a branch of one of the surest common transitions: it leads to a variant of its label too."""
        sounds = [sound for take in self.takes for sound in take]
        contexts = Counter(sound.previous for sound in sounds)
        pairs = Counter((sound.previous, sound.label) for sound in sounds).most_common()
        sure = [pair for pair, count in pairs if count >= max(0.9 * contexts[pair[0]], COMMON * len(sounds))]
        pair = sure[int(self.rng.integers(len(sure)))] if sure else pairs[0][0]

        def split(share: float) -> Edit:
            return lambda take: [
                sound._replace(label=f"{sound.label}'")
                if (sound.previous, sound.label) == pair and self.rng.random() < share
                else sound
                for sound in take
            ]

        return split

    def context(self, before: float = 1.0, after: float = 0.5) -> tuple[Edit, Edit]:
        """Two labels with one between them get a variant each, and these are the chances that they agree.

        How often any label follows any other stays as it was.
        """
        triples = Counter(triple for take in self.takes for triple in _triples(take))
        chosen = max(triples, key=lambda triple: (len(set(triple)), triples[triple]), default=None)

        def agreeing(chance: float) -> Edit:
            def edit(take: Take) -> Take:
                sounds = list(take)
                for place in (place for place, triple in enumerate(_triples(take)) if triple == chosen):
                    first = self.rng.random() < 0.5
                    for at, varies in ((place, first), (place + 2, first == (self.rng.random() < chance))):
                        sounds[at] = take[at]._replace(label=take[at].label + "'" * varies)
                return sounds

            return edit

        return agreeing(before), agreeing(after)

    def _without_first(self, take: Take) -> Take:
        return [sound for sound in take if sound.label != self._first]


def _triples(take: Take) -> Iterator[tuple[str, ...]]:
    labels = [sound.label for sound in take]
    return zip(labels, labels[1:], labels[2:], strict=False)


def _relabelled(rename: Callable[[str], str]) -> Edit:
    return lambda take: [sound._replace(label=rename(sound.label)) for sound in take]


CHANGES: dict[str, Callable[[Planter], tuple[Edit, Edit]]] = {
    "two labels swap roles": Planter.swap,
    "10% of labels become random": Planter.random,
    "a label is dropped": Planter.drop,
    "a label appears": Planter.new,
    "tempo changes by 10%": Planter.tempo,
    "a branch moves from 0.5 to 0.8": Planter.branch,
    "a label stops depending on the one before last": Planter.context,
}

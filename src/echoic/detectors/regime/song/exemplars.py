"""A bird's first syllables, kept as they were. The HMM goes on learning, so its labels are no yardstick."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, Integers, kernel
from echoic.detectors.regime.observations import Observation

MOST = 1000
SAME_BOUT = 25
"""Sounds this close in time are more alike than later ones will be."""
VOTERS = 5

Vectors = NDArray[np.float32]


class Exemplars:
    """Distances are mean squares over the vector: about 1 to the nearest sound of the same kind."""

    def __init__(self, sounds: Sequence[Observation]) -> None:
        self.sounds = [sound._replace(spectrum=None) for sound in sounds[-MOST:]]
        self.vectors = vectors_of(self.sounds)

    def add(self, sounds: Sequence[Observation]) -> None:
        if taken := sounds[: MOST - len(self.sounds)]:
            self.sounds += [sound._replace(spectrum=None) for sound in taken]
            self.vectors = np.array([*self.vectors, *vectors_of(taken)])

    def nearest(self, vector: Floats) -> tuple[float, str]:
        distance, place = _nearest(self.vectors, vector.astype(np.float32), 0, 0)
        return distance, self.sounds[place].label

    def own_distances(self) -> list[float]:
        """From each to the nearest in another bout."""
        apart = min(SAME_BOUT, len(self.sounds) // 4)
        return [
            _nearest(self.vectors, vector, place - apart, place + apart + 1)[0]
            for place, vector in enumerate(self.vectors)
        ]


def vectors_of(sounds: Sequence[Observation]) -> Vectors:
    return np.array([sound.vector for sound in sounds], np.float32)


def distances(some: Vectors, others: Vectors) -> Floats:
    return np.array([np.square(others - vector).mean(axis=1) for vector in some])


def settled(sounds: Sequence[Observation]) -> list[Observation]:
    """Each takes the label that its likes had in the later half, when the HMM knew them better."""
    vectors, half = vectors_of(sounds), len(sounds) // 2
    voters: Integers = half + distances(vectors, vectors[half:]).argsort(axis=1)[:, :VOTERS]
    labels = [Counter(sounds[place].label for place in row).most_common(1)[0][0] for row in voters.tolist()]
    return [sound._replace(label=label) for sound, label in zip(sounds, labels, strict=True)]


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _nearest(vectors: Vectors, vector: Vectors, skip_from: int, skip_to: int) -> tuple[float, int]:
    least, place = np.float32(1e30), 0
    for row in range(len(vectors)):
        total = np.float32(0)
        for column in range(min(len(vector), vectors.shape[1])):
            total += (vectors[row, column] - vector[column]) ** 2
        if total < least and not skip_from <= row < skip_to:
            least, place = total, row
    return float(least) / len(vector), place

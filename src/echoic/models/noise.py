"""Seeded draws of |N(0, 1)| for retrieval noise.

The bits are SplitMix64's (Steele, Lea and Flood, 2014), which are a function of a counter alone. They are
shaped by the transform of Box and Muller (1958), confined to one quadrant. Neither has a branch or a
dependence between draws, so the loop is vectorised.
"""

import math

import numpy as np

from echoic.compiled import Floats, vector_kernel
from echoic.models.vector_math import log2, small_sine

MEAN = math.sqrt(2 / math.pi)
# Draws are made in multiples of this, which spares the loop a slow scalar remainder.
BATCH = 16

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_ANGLE_BITS = 24
_RADIUS_BITS = 64 - _ANGLE_BITS


@vector_kernel
def _random_bits(start: np.uint64, index: int) -> np.uint64:
    bits = start + np.uint64(index + 1) * _INCREMENT
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@vector_kernel
def fill_half_normal(draws: Floats, count: int, seed: np.uint64, position: int) -> None:
    """Fill `count` draws, rounded up to a whole BATCH.

    They depend on seed and position alone, so looking at a prediction never alters a later one.
    """
    start = _random_bits(_random_bits(seed, 0), position)
    pairs = (count + BATCH - 1) // BATCH * (BATCH // 2)
    first, second = draws[:pairs], draws[pairs:]
    for index in range(pairs):
        bits = _random_bits(start, index)
        for_radius = (np.int64(bits >> np.uint64(_ANGLE_BITS)) + 0.5) / 2.0**_RADIUS_BITS
        for_angle = (np.int64(bits & np.uint64(2**_ANGLE_BITS - 1)) + 0.5) / 2.0**_ANGLE_BITS
        radius = math.sqrt(-math.log(2) * log2(for_radius))
        # The angle is measured from the quadrant's diagonal, where the sine's series is short.
        sine = small_sine((for_angle - 0.5) * (math.pi / 2))
        cosine = math.sqrt(1 - sine * sine)
        first[index] = radius * (cosine - sine)
        second[index] = radius * (cosine + sine)

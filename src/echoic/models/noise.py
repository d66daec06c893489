"""Seeded draws of |N(0, 1)| for retrieval noise.

The bits are SplitMix64's (Steele, Lea and Flood, 2014), whose whole state is one counter. The shape is
the ziggurat's (Marsaglia and Tsang, 2000), which is exact, tail included.
"""

import math

import numpy as np

from echoic.compiled import Floats
from echoic.models.context_tree import inner_kernel

MEAN = math.sqrt(2 / math.pi)

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_LAYERS = 256
_TAIL_START = 3.6541528853610088


def _layer_widths() -> Floats:
    """Of equal-area layers under exp(−x²/2), from the base up. The base is widened to cover the tail."""
    height = math.exp(-(_TAIL_START**2) / 2)
    area = _TAIL_START * height + math.erfc(_TAIL_START / math.sqrt(2)) / MEAN
    widths = [area / height, _TAIL_START]
    while len(widths) < _LAYERS:
        height += area / widths[-1]
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTHS = _layer_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@inner_kernel
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inner_kernel
def _uniform(bits: np.uint64) -> float:
    """In (0, 1], from the upper bits, which leaves the lower ones free to choose a layer."""
    return float(np.int64(bits >> np.uint64(11)) + 1) * 2.0**-53


@inner_kernel
def start_counter(seed: np.uint64, position: int) -> np.uint64:
    """Each position has draws of its own, so looking at a prediction never alters a later one."""
    return _scramble(_scramble(seed + _INCREMENT) + np.uint64(position) * _INCREMENT)


@inner_kernel
def fill_half_normal(draws: Floats, counter: np.uint64) -> tuple[float, np.uint64]:
    """Returns the sum of the draws, and the counter to go on from."""
    total = 0.0
    for index in range(len(draws)):
        while True:
            counter += _INCREMENT
            bits = _scramble(counter)
            layer = np.int64(bits & np.uint64(_LAYERS - 1))
            draw = _uniform(bits) * _WIDTHS[layer]
            if draw < _WIDTHS[layer + 1]:
                break
            while layer == 0:
                counter += _INCREMENT + _INCREMENT
                excess = -math.log(_uniform(_scramble(counter - _INCREMENT))) / _TAIL_START
                draw = _TAIL_START + excess
                if -2 * math.log(_uniform(_scramble(counter))) > excess * excess:
                    break
            if layer == 0:
                break
            counter += _INCREMENT
            height = _HEIGHTS[layer] + _uniform(_scramble(counter)) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
            if height < math.exp(-draw * draw / 2):
                break
        draws[index] = draw
        total += draw
    return total, counter

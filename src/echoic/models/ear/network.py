"""The network's shape, and one frame's pass through it.

Each layer adds to its input a linear map of that input now and some steps ago, rectified. The middle layers
take one step in `STRIDE` frames, so half a second of context costs little.
"""

from typing import NamedTuple

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Samples, vector_kernel

WIDTH = 48
"""Bands in a frame, and channels in every layer."""
LAGS = (1, 2, 4, 1, 2, 4, 8, 16, 32, 1, 3)
"""How many steps back each layer looks."""
LAYERS, FIRST_SLOW, AFTER_SLOW, STRIDE = len(LAGS), 3, 9, 4
RING = 64

BACKGROUND, BEGINNING, MIDDLE, END, AGE, NAMES = range(6)
"""The outputs: logits of the part of a sound, its age, then logits of each type and lastly of a stranger."""
AGE_UNIT, OLDEST = 8.0, 30
"""In frames. The age means nothing in a sound that is older."""


class Network(NamedTuple):
    weights: Samples
    """By layer, then output; the inputs now, then those of some steps ago."""
    biases: Samples
    head: Samples
    head_biases: Samples

    @property
    def types(self) -> int:
        return len(self.head) - NAMES - 1

    @classmethod
    def random(cls, types: int, rng: np.random.Generator) -> "Network":
        weights = rng.normal(0, 0.5 / np.sqrt(2 * WIDTH), (LAYERS, WIDTH, 2 * WIDTH))
        weights[0] *= 2
        head = rng.normal(0, 0.01, (NAMES + types + 1, WIDTH))
        parts = weights, np.zeros((LAYERS, WIDTH)), head, np.zeros(len(head))
        return cls(*(part.astype(np.float32) for part in parts))

    @classmethod
    def of(cls, saved: SavedArrays, types: int) -> "Network":
        outputs = NAMES + types + 1
        shapes = (LAYERS, WIDTH, 2 * WIDTH), (LAYERS, WIDTH), (outputs, WIDTH), (outputs,)
        parts = (
            saved.floats(name, shape, -1e4, 1e4) for name, shape in zip(cls._fields, shapes, strict=True)
        )
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))


def new_activity() -> Samples:
    """Each layer's latest inputs. The extra layer holds the fast sum, the slow sum and a layer's inputs."""
    return np.zeros((LAYERS + 1, RING, WIDTH), np.float32)


@vector_kernel
def _add_layer(network: Network, activity: Samples, layer: int, step: int, row: int) -> None:
    now, before = step & (RING - 1), (step - LAGS[layer]) & (RING - 1)
    weights, zero = network.weights, np.float32(0)
    if layer:
        for channel in range(WIDTH):
            activity[layer, now, channel] = max(activity[LAYERS, row, channel], zero)
    present, past = activity[layer, now], activity[layer, before]
    for output in range(WIDTH):
        total = network.biases[layer, output]
        for channel in range(WIDTH):
            total += weights[layer, output, channel] * present[channel]
            total += weights[layer, output, WIDTH + channel] * past[channel]
        activity[LAYERS, row, output] += total


@vector_kernel
def step_network(network: Network, activity: Samples, frame: int, bands: Samples, outputs: Samples) -> None:
    """Frames count from 0, with a `new_activity`."""
    fast, slow = 0, 1
    for channel in range(WIDTH):
        activity[0, frame & (RING - 1), channel] = bands[channel]
        activity[LAYERS, fast, channel] = 0
    is_slow_step = frame % STRIDE == STRIDE - 1
    for layer in range(LAYERS):
        if layer == FIRST_SLOW and is_slow_step:
            for channel in range(WIDTH):
                activity[LAYERS, slow, channel] = activity[LAYERS, fast, channel]
        if layer == AFTER_SLOW:
            for channel in range(WIDTH):
                activity[LAYERS, fast, channel] += activity[LAYERS, slow, channel]
        is_slow = FIRST_SLOW <= layer < AFTER_SLOW
        if is_slow_step or not is_slow:
            _add_layer(
                network, activity, layer, frame // STRIDE if is_slow else frame, slow if is_slow else fast
            )
    for output in range(len(outputs)):
        total = network.head_biases[output]
        for channel in range(WIDTH):
            total += network.head[output, channel] * max(activity[LAYERS, fast, channel], np.float32(0))
        outputs[output] = total

"""The network over whole pieces at once, and the gradient of its loss. Arrays are by frame, then piece."""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Records, Samples, kernel, vector_kernel
from echoic.models.ear.network import (
    AFTER_SLOW,
    AGE,
    AGE_UNIT,
    BACKGROUND,
    FIRST_SLOW,
    LAGS,
    LAYERS,
    NAMES,
    OLDEST,
    STRIDE,
    WIDTH,
    Network,
)

TARGET = np.dtype([("part", "i1"), ("name", "i2"), ("age", "f4"), ("doubt", "f4")], align=True)
"""What a frame should give. A name of -1 is any; `doubt` is the chance that the whole target is wrong."""
AGE_WEIGHT, YOUNG, YOUNG_WEIGHT = 0.5, 10, 2.0
"""A name counts for more in a sound's first frames, where an early label needs it."""


class Pass(NamedTuple):
    outputs: Samples
    inputs: list[Samples]
    """Of each layer, now beside some steps ago; and lastly of the head."""


def forward(network: Network, bands: Samples) -> Pass:
    """The frames must be a whole number of strides."""
    inputs, fast, total = [], bands, bands
    for layer in range(LAYERS):
        if layer == FIRST_SLOW:
            fast, total = total, total[STRIDE - 1 :: STRIDE].copy()
        elif layer == AFTER_SLOW:
            fast[STRIDE - 1 :] += np.repeat(total, STRIDE, axis=0)[: 1 - STRIDE]
            total = fast
        inputs.append(_paired(total, LAGS[layer], np.float32(0 if layer else -np.inf)))
        change = (inputs[-1] @ network.weights[layer].T).reshape(total.shape)
        total = total if layer else np.zeros_like(total)
        _add(total.reshape(-1, WIDTH), change.reshape(-1, WIDTH), network.biases[layer])
    inputs.append(np.maximum(total, 0).reshape(-1, WIDTH))
    return Pass((inputs[-1] @ network.head.T + network.head_biases).reshape(*bands.shape[:2], -1), inputs)


def gradient(network: Network, bands: Samples, targets: Records) -> tuple[Network, float]:
    """Of the mean loss of a frame, which comes second."""
    outputs, inputs = forward(network, bands)
    pull = outputs.reshape(-1, outputs.shape[2])
    loss = _loss_and_pull(pull, targets.ravel())
    weights, biases = np.empty_like(network.weights), np.empty_like(network.biases)
    back = fast = ((pull @ network.head) * (inputs[-1] > 0)).reshape(bands.shape)
    for layer in reversed(range(LAYERS)):
        if layer == AFTER_SLOW - 1:
            fast, back = back, back[STRIDE - 1 :: STRIDE].copy()
            for later in range(1, STRIDE):
                back[:-1] += fast[STRIDE - 1 + later :: STRIDE]
        elif layer == FIRST_SLOW - 1:
            fast[STRIDE - 1 :: STRIDE] += back
            back = fast
        flat = back.reshape(-1, WIDTH)
        weights[layer], biases[layer] = flat.T @ inputs[layer], np.ones(len(flat), np.float32) @ flat
        if layer:
            _add_unpaired(flat, flat @ network.weights[layer], inputs[layer], LAGS[layer] * bands.shape[1])
    return Network(weights, biases, pull.T @ inputs[-1], pull.sum(axis=0)), loss


@kernel
def _paired(values: Samples, lag: int, least: np.float32) -> Samples:
    rows, shift = values.reshape(-1, WIDTH), lag * values.shape[1]
    pairs = np.empty((len(rows), 2 * WIDTH), np.float32)
    for row in range(len(rows)):
        for channel in range(WIDTH):
            pairs[row, channel] = max(rows[row, channel], least)
    pairs[:shift, WIDTH:] = 0
    for row in range(len(rows) - shift):
        source, target = rows[row], pairs[row + shift]
        for channel in range(WIDTH):
            target[WIDTH + channel] = max(source[channel], least)
    return pairs


@vector_kernel
def _add(total: Samples, change: Samples, biases: Samples) -> None:
    for row in range(len(total)):
        for channel in range(WIDTH):
            total[row, channel] += change[row, channel] + biases[channel]


@vector_kernel
def _add_unpaired(back: Samples, pairs: Samples, inputs: Samples, shift: int) -> None:
    for row in range(len(back)):
        has_later = row + shift < len(back)
        later, share = pairs[row + shift if has_later else row], np.float32(has_later)
        for channel in range(WIDTH):
            both = pairs[row, channel] + share * later[WIDTH + channel]
            back[row, channel] += both * np.float32(inputs[row, channel] > 0)


@vector_kernel
def _pull_softmax(logits: Samples, right: int, doubt: float, weight: float) -> float:
    """Replaces the logits by their gradient. A doubtful target that is far off ceases to pull."""
    top, total = logits[0], 0.0
    for place in range(len(logits)):
        top = max(top, logits[place])
    for place in range(len(logits)):
        logits[place] = math.exp(max(logits[place] - top, np.float32(-25)))
        total += logits[place]
    chance = logits[right] / total
    belief = chance / (chance + doubt)
    logits[right] -= total
    for place in range(len(logits)):
        logits[place] *= weight * belief / total
    return -weight * math.log((chance + doubt) / (1 + doubt))


@kernel
def _loss_and_pull(outputs: Samples, targets: Records) -> float:
    """Replaces the outputs by the gradient."""
    loss = 0.0
    for row in range(len(outputs)):
        own, target = outputs[row], targets[row]
        weight = (target.doubt < 1) / len(outputs)
        loss += _pull_softmax(own[:AGE], target.part, target.doubt, weight)
        weight *= target.part != BACKGROUND
        miss, age_weight = own[AGE] - target.age / AGE_UNIT, weight * AGE_WEIGHT * (target.age < OLDEST)
        loss += age_weight * (math.hypot(miss, 0.25) - 0.25)
        own[AGE] = age_weight * miss / math.hypot(miss, 0.25)
        if weight and target.name >= 0:
            weight *= YOUNG_WEIGHT if target.age < YOUNG else 1.0
            loss += _pull_softmax(own[NAMES:], target.name, target.doubt, weight)
        else:
            own[NAMES:] = 0
    return loss

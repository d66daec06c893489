"""One step of the online HMM: predict, filter, then learn. Vectors are in units of their spread.

The last column of the chain stands for any unheard sound, and the last row for the lack of a context.
"""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, kernel
from echoic.models.hmm.chain import condition, count_arrivals, predict
from echoic.models.hmm.emissions import Moments, log_student, observe, squared_distance, whiten

RECENT = 48
"""How many of its latest sounds each state keeps."""

_FREEDOM = 30.0  # Fixed, so that tails stay heavy however long a state has been heard.
_PRIOR_SOUNDS = 60.0  # What the spread is worth beside a state's own scatter.
_LEAST_VARIANCE = 0.2  # Exactly repeated values must not shrink a state to a point.
_BACKOFF_COUNT = 4.0  # What overall use is worth beside a context's own counts.
_LEAST_USAGE = 1e-3
_LEAST_BELIEF = 1e-9


class Tuning(NamedTuple):
    """The settings, as the kernels need them. A retention is the share that is kept at each update."""

    birth_weight: float
    novelty: float
    emission_retention: float
    transition_retention: float


class Memory(NamedTuple):
    """All that has been learned. A slot whose weight is zero holds no state."""

    weights: Floats
    means: Floats
    scatters: Floats
    usage: Floats
    counts: Floats
    belief: Floats
    recent: Floats
    heard: Floats
    """Sounds since the state's birth or split: the write position in its ring of recent ones."""
    fitted: Floats
    """1 for a state that came from a fit. Those are never given up."""

    @classmethod
    def empty(cls, states: int, dimensions: int) -> "Memory":
        """No states, and no context."""
        belief = np.zeros(states + 1)
        belief[-1] = 1.0
        counts = np.zeros((states + 1, states + 1))
        recent = np.zeros((states, RECENT, dimensions))
        usage, heard, fitted = np.zeros((3, states))
        return cls(*Moments.empty(states, dimensions), usage, counts, belief, recent, heard, fitted)


class Shapes(NamedTuple):
    """Each state's factored predictive covariance. It follows from the memory, by `reshape`."""

    whiteners: Floats
    half_log_determinants: Floats


@kernel
def step(
    memory: Memory, shapes: Shapes, tuning: Tuning, vector: Floats, handicaps: Floats, learn: bool
) -> tuple[int, float, float, float]:
    """Return the state (-1 if unheard), its posterior and prior probabilities, and the log evidence.

    `handicaps` are taken from the log densities of as many states as there are of them.
    """
    unheard = len(memory.weights)
    transitions = _transitions(memory, tuning.birth_weight)
    prediction, posterior = np.empty(unheard + 1), np.empty(unheard + 1)
    predict(memory.belief, transitions, prediction)
    densities = _log_densities(memory, shapes, tuning.novelty, vector)
    for state in range(len(handicaps)):
        densities[state] -= handicaps[state]
    log_evidence = condition(prediction, densities, posterior)
    state = best = int(np.argmax(posterior))
    probability = posterior[best]
    if learn:
        if best == unheard:
            state = vacate(memory)
            for context in range(unheard + 1):
                transitions[context, state] = transitions[context, unheard]
            posterior[state], posterior[unheard] = posterior[state] + posterior[unheard], 0.0
        _count(memory, transitions, state, tuning.transition_retention)
        moments = Moments(memory.weights, memory.means, memory.scatters)
        observe(moments, state, vector, 1.0, tuning.emission_retention)
        reshape(memory, shapes, state)
        for index in range(len(vector)):
            memory.recent[state, int(memory.heard[state]) % RECENT, index] = vector[index]
        memory.heard[state] += 1.0
    for context in range(unheard + 1):
        memory.belief[context] = posterior[context] if posterior[context] > _LEAST_BELIEF else 0.0
    return -1 if state == unheard else state, probability, prediction[best], log_evidence


@kernel
def reshape(memory: Memory, shapes: Shapes, state: int) -> None:
    """Factor the scale of a state's Normal-Wishart predictive, under a flat prior on its mean."""
    weight = memory.weights[state]
    scale = (1.0 + 1.0 / weight) / (_PRIOR_SOUNDS + weight - 1.0)
    covariance = memory.scatters[state].copy()
    for row in range(len(covariance)):
        covariance[row, row] += _PRIOR_SOUNDS + _LEAST_VARIANCE * (weight - 1.0)
        for column in range(len(covariance)):
            covariance[row, column] *= scale
    shapes.half_log_determinants[state] = whiten(covariance, shapes.whiteners[state])


@kernel
def _transitions(memory: Memory, birth_weight: float) -> Floats:
    """Each context's counts, backed off to overall use. Only rows that are believed in are filled."""
    size = len(memory.belief)
    overall = np.zeros(size)
    overall[-1] = birth_weight
    for state in range(size - 1):
        if memory.weights[state] > 0.0:
            overall[state] = memory.usage[state] + _LEAST_USAGE
    backoff = _BACKOFF_COUNT / overall.sum()
    transitions = np.zeros((size, size))
    for context in range(size):
        if memory.belief[context] > 0.0:
            total = memory.counts[context].sum() + _BACKOFF_COUNT
            for state in range(size):
                transitions[context, state] = (
                    memory.counts[context, state] + backoff * overall[state]
                ) / total
    return transitions


@kernel
def _log_densities(memory: Memory, shapes: Shapes, novelty: float, vector: Floats) -> Floats:
    size = len(vector)
    densities = np.zeros(len(memory.belief))
    widths = 0.0
    for state in range(len(memory.weights)):
        if memory.weights[state] > 0.0:
            squared = squared_distance(shapes.whiteners[state], memory.means[state], vector)
            densities[state] = log_student(squared, shapes.half_log_determinants[state], size, _FREEDOM)
            widths += memory.usage[state] * shapes.half_log_determinants[state]
    # A stereotyped singer's types lie closer together, so what counts as new follows the states' widths.
    typical_width = widths / (memory.usage.sum() + _PRIOR_SOUNDS)
    # An unheard sound may lie anywhere, so its density is flat: that of a typical member of a wide state.
    densities[-1] = log_student(size + 4.0, typical_width + size * math.log(novelty), size, _FREEDOM)
    return densities


@kernel
def least_needed(memory: Memory) -> int:
    best = -1
    for state in range(len(memory.usage)):
        if not memory.fitted[state] and (best < 0 or memory.usage[state] < memory.usage[best]):
            best = state
    return best


@kernel
def vacate(memory: Memory) -> int:
    """Return the first empty slot, or else empty that of the state used least of late."""
    state = int(np.argmin(memory.weights))
    if memory.weights[state] > 0.0:
        state = least_needed(memory)
    memory.weights[state] = memory.usage[state] = memory.heard[state] = 0.0
    memory.scatters[state] = 0.0
    memory.counts[state] = 0.0
    memory.counts[:, state] = 0.0
    return state


@kernel
def _count(memory: Memory, transitions: Floats, state: int, retention: float) -> None:
    for context in range(len(memory.belief)):
        if memory.belief[context] > 0.0:
            kept = retention ** memory.belief[context]
            for successor in range(len(memory.belief)):
                memory.counts[context, successor] *= kept
    count_arrivals(memory.counts, memory.belief, transitions, state, 1.0)
    for other in range(len(memory.usage)):
        memory.usage[other] *= retention
    memory.usage[state] += 1.0

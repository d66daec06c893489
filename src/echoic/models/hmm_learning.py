"""One step of the online HMM: predict, filter, then learn. Vectors are in units of their spread."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, kernel
from echoic.config.hmm import HMMSettings
from echoic.models.hmm_chain import condition, count_arrivals, predict
from echoic.models.hmm_emissions import Moments, log_student, observe, squared_distance, whiten


class Tuning(NamedTuple):
    birth_weight: float
    novelty: float
    emission_retention: float
    transition_retention: float

    @classmethod
    def of(cls, settings: HMMSettings) -> "Tuning":
        return cls(
            settings.birth_weight,
            settings.novelty,
            1 - 1 / settings.emission_memory,
            1 - 1 / settings.transition_memory,
        )


class Memory(NamedTuple):
    moments: Moments
    whiteners: Floats
    widths: Floats
    usage: Floats
    counts: Floats
    belief: Floats

    @classmethod
    def empty(cls, states: int, dimensions: int) -> "Memory":
        belief = np.zeros(states + 1)
        belief[-1] = 1.0
        return cls(
            Moments.empty(states, dimensions),
            np.zeros((states, dimensions, dimensions)),
            np.zeros(states),
            np.zeros(states),
            np.zeros((states + 1, states + 1)),
            belief,
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {**self.moments._asdict(), **dict(zip(self._fields[1:], self[1:], strict=True))}


@kernel
def step(memory: Memory, tuning: Tuning, vector: Floats, learn: bool) -> tuple[int, float, float, float]:
    states, size = memory.moments.means.shape
    base = np.append(memory.usage, tuning.birth_weight)
    base /= base.sum()
    transitions = np.zeros((states + 1, states + 1))
    for context in range(states + 1):
        if memory.belief[context] > 0:
            transitions[context] = (memory.counts[context] + 4 * base) / (memory.counts[context].sum() + 4)
    prediction, posterior = np.empty(states + 1), np.empty(states + 1)
    predict(memory.belief, transitions, prediction)
    densities = np.zeros(states + 1)
    for state in range(states):
        if memory.usage[state] > 0:
            squared = squared_distance(memory.whiteners[state], memory.moments.means[state], vector)
            densities[state] = log_student(squared, memory.widths[state], size, 30.0)
    densities[states] = log_student(size + 4.0, size * math.log(tuning.novelty), size, 30.0)
    evidence = condition(prediction, densities, posterior)
    best = np.argmax(posterior)
    probability, prior = posterior[best], prediction[best]
    if best == states:
        if learn:
            best = np.argmin(memory.usage)
            memory.moments.weights[best] = memory.usage[best] = 0.0
            memory.moments.scatters[best] = 0.0
            memory.counts[best] = 0.0
            memory.counts[:, best] = 0.0
            transitions[:, best] = transitions[:, states]
        else:
            best = np.argmax(posterior[:states])
    if learn:
        count_arrivals(memory.counts, memory.belief, transitions, best, 1.0)
        memory.usage[:] *= tuning.transition_retention
        memory.usage[best] += 1.0
        observe(memory.moments, best, vector, 1.0, tuning.emission_retention)
        weight = memory.moments.weights[best]
        covariance = (memory.moments.scatters[best] + 30 * np.eye(size)) * (1 + 1 / weight) / (29 + weight)
        memory.widths[best] = whiten(covariance, memory.whiteners[best])
    memory.belief[:] = 0.0
    memory.belief[best] = 1.0
    return best, probability, -0.0 + evidence, math.log(prior)

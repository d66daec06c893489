"""The Markov chain of an HMM: the forward recursion and the counting of transitions.

A context is what the next state depends on: one context at order 0, a state at order 1, a pair of states
at order 2. Each has a row of weights for its successors, so a step costs contexts × states at any order.
"""

import math

import numpy as np

from echoic.compiled import Floats, kernel, vector_kernel


@vector_kernel
def predict(belief: Floats, transitions: Floats, prediction: Floats) -> None:
    """Write the weight of each next state to `prediction`, given the belief over contexts."""
    prediction[:] = 0.0
    for context in range(len(belief)):
        if belief[context] > 0.0:
            for state in range(len(prediction)):
                prediction[state] += belief[context] * transitions[context, state]


@kernel
def condition(prediction: Floats, log_densities: Floats, posterior: Floats) -> float:
    """Apply Bayes' rule without underflow. Return the natural log of the predictive density."""
    top = -np.inf
    for state in range(len(prediction)):
        if prediction[state] > 0.0:
            top = max(top, log_densities[state])
    total = 0.0
    for state in range(len(prediction)):
        posterior[state] = prediction[state] * math.exp(min(0.0, log_densities[state] - top))
        total += posterior[state]
    for state in range(len(prediction)):
        posterior[state] /= total
    return top + math.log(total)


@kernel
def count_arrivals(counts: Floats, belief: Floats, transitions: Floats, state: int, weight: float) -> None:
    """Share an arrival in `state` among the contexts, by the chance that each led to it."""
    total = 0.0
    for context in range(len(belief)):
        total += belief[context] * transitions[context, state]
    if total > 0.0:
        for context in range(len(belief)):
            counts[context, state] += weight * belief[context] * transitions[context, state] / total

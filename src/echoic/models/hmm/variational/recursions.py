"""Forward, backward and Viterbi passes for a chain of any order.

Contexts come in groups that lead on alike: from any context of group `g`, state `s` leads to context
`targets[g, s]`. At order 2 a group is the pairs that end in one state, so a step costs K³ and not K⁴.
The last context is the start of a sequence.
"""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, Integers, entry_kernel, kernel, vector_kernel
from echoic.models.hmm.chain import predict

NEGLIGIBLE = 1e-60
"""Beliefs and likelihoods under this are dropped, which saves work and avoids subnormal numbers."""


class Chain(NamedTuple):
    transitions: Floats
    """Weights, indexed by group, context within the group, and next state."""
    targets: Integers


def chain_layout(states: int, order: int) -> tuple[tuple[int, int, int], Integers]:
    """The shape of the transitions, and the targets."""
    groups, width = (states + 1 if order == 2 else 1), (states + 1 if order else 1)
    following = np.arange(states)[None, :] * (0, 1, width)[order]
    return (groups, width, states), following + np.arange(groups)[:, None]


@kernel
def start_belief(chain: Chain) -> Floats:
    belief = np.zeros(chain.transitions.shape[0] * chain.transitions.shape[1])
    belief[-1] = 1.0
    return belief


@vector_kernel
def advance(chain: Chain, belief: Floats, log_densities: Floats, joint: Floats, following: Floats) -> float:
    """One step of the filter. Returns the log evidence.

    Writes the posterior over group and state to `joint`, and that over the next context to `following`.
    """
    groups, width, states = chain.transitions.shape
    for group in range(groups):
        predict(belief[group * width : (group + 1) * width], chain.transitions[group], joint[group])
    top, total = -np.inf, 0.0
    for state in range(states):
        top = max(top, log_densities[state])
    for state in range(states):
        excess = log_densities[state] - top
        likelihood = math.exp(excess) if excess > math.log(NEGLIGIBLE) else 0.0
        for group in range(groups):
            joint[group, state] *= likelihood
            total += joint[group, state]
    following[:] = 0.0
    scale = 1 / total
    for group in range(groups):
        for state in range(states):
            share = joint[group, state] * scale
            joint[group, state] = share = share if share > NEGLIGIBLE else 0.0
            following[chain.targets[group, state]] += share
    return top + math.log(total)


@entry_kernel
def forward(chain: Chain, log_densities: Floats, beliefs: Floats, joints: Floats) -> float:
    """Filter one sequence. `beliefs[t]` is over the context before step `t`."""
    beliefs[0] = 0.0
    beliefs[0, -1] = 1.0
    evidence = 0.0
    for step in range(len(log_densities)):
        evidence += advance(chain, beliefs[step], log_densities[step], joints[step], beliefs[step + 1])
    return evidence


@vector_kernel
def _backward(
    chain: Chain, beliefs: Floats, joints: Floats, posteriors: Floats, counts: Floats, scratch: Floats
) -> None:
    """Turn filtered beliefs into smoothed ones, which needs no densities, and add up the transitions."""
    groups, width, states = chain.transitions.shape
    later, earlier, prediction, ratio = scratch[0], scratch[1], scratch[2, :states], scratch[3, :states]
    for context in range(groups * width):
        later[context] = beliefs[len(posteriors), context]
    for step in range(len(posteriors) - 1, -1, -1):
        posteriors[step] = 0.0
        earlier[:] = 0.0
        for group in range(groups):
            belief = beliefs[step, group * width : (group + 1) * width]
            predict(belief, chain.transitions[group], prediction)
            for state in range(states):
                ratio[state] = 0.0
                if joints[step, group, state] > 0.0:
                    target = chain.targets[group, state]
                    smoothed = joints[step, group, state] * later[target] / beliefs[step + 1, target]
                    posteriors[step, state] += smoothed
                    ratio[state] = smoothed / prediction[state]
            for context in range(width):
                if belief[context] > 0.0:
                    total = 0.0
                    for state in range(states):
                        flow = belief[context] * chain.transitions[group, context, state] * ratio[state]
                        counts[group, context, state] += flow
                        total += flow
                    earlier[group * width + context] = total if total > NEGLIGIBLE else 0.0
        later, earlier = earlier, later


@kernel
def smooth(chain: Chain, log_densities: Floats, ends: Integers) -> tuple[Floats, Floats, float]:
    """For sequences laid end to end: state posteriors, expected transition counts, and the log evidence."""
    groups, width, states = chain.transitions.shape
    longest = start = 0
    for end in ends:
        longest, start = max(longest, end - start), end
    beliefs, joints = np.empty((longest + 1, groups * width)), np.empty((longest, groups, states))
    posteriors, counts = np.empty_like(log_densities), np.zeros_like(chain.transitions)
    scratch = np.empty((4, max(states, groups * width)))
    evidence, start = 0.0, 0
    for end in ends:
        evidence += forward(chain, log_densities[start:end], beliefs, joints)
        _backward(chain, beliefs, joints, posteriors[start:end], counts, scratch)
        start = end
    return posteriors, counts, evidence


def viterbi(chain: Chain, log_densities: Floats) -> Integers:
    groups, width, _ = chain.transitions.shape
    log_transitions = np.log(chain.transitions)
    if width == 1:
        return np.asarray(np.argmax(log_densities + log_transitions[0], axis=1))
    scores = np.full(groups * width, -np.inf)
    scores[-1] = 0.0
    origins = np.zeros((len(log_densities), groups * width), np.int32)
    for step, densities in enumerate(log_densities):
        ways = scores.reshape(groups, width, 1) + log_transitions
        origins[step, chain.targets] = ways.argmax(axis=1) + width * np.arange(groups)[:, None]
        scores[-1] = -np.inf
        scores[chain.targets] = ways.max(axis=1) + densities
    path, context = np.empty(len(log_densities), np.int64), int(scores.argmax())
    for step in reversed(range(len(path))):
        path[step] = context // width if groups > 1 else context
        context = int(origins[step, context])
    return path

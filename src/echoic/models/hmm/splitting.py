"""Splits a state that has taken in two kinds of sound, which births alone can never undo."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from echoic.compiled import Floats
from echoic.models.hmm.learning import RECENT, Memory, Shapes, least_needed, reshape, vacate
from echoic.models.hmm.naming import RECURRING

_REVIEW_EVERY = 8
_SMALLEST_GROUP = 6
_SAME_SOUND = 4.0  # Twice the mean squared difference between two sounds of one state.
_SEPARATION = 4.5  # Halving one Gaussian gives 2.7 deviations, and an even drift 3.5.
_LEAST_MIXING = 0.8  # As a share of the alternations that a random order would give.


def review(memory: Memory, shapes: Shapes, state: int, *, is_noise: bool) -> int | None:
    """Split the state if its latest sounds form two groups, or noise if one sound recurs in it.

    Returns the new state.
    """
    heard = int(memory.heard[state])
    if heard < 2 * _SMALLEST_GROUP or (heard % _REVIEW_EVERY and not is_noise):
        return None
    vectors = memory.recent[state, : min(heard, RECENT)].copy()
    leaving = _like(vectors[(heard - 1) % RECENT], vectors) if is_noise else _smaller_group(vectors)
    if leaving is None or (memory.weights.all() and least_needed(memory) == state):
        return None
    child, share = vacate(memory), leaving.mean()
    for by_state in (memory.usage, memory.counts, memory.counts.T):
        by_state[child] = share * by_state[state]
        by_state[state] *= 1 - share
    if leaving[(heard - 1) % RECENT]:
        memory.belief[child] += memory.belief[state]
        memory.belief[state] = 0.0
    for slot, group in ((state, vectors[~leaving]), (child, vectors[leaving])):
        start_from(memory, shapes, slot, group)
    return child


def start_from(memory: Memory, shapes: Shapes, slot: int, group: Floats) -> None:
    """As if the state had heard only these sounds."""
    memory.weights[slot] = memory.heard[slot] = len(group)
    memory.recent[slot, : len(group)] = group
    memory.means[slot] = group.mean(axis=0)
    centred = group - memory.means[slot]
    memory.scatters[slot] = centred.T @ centred
    reshape(memory, shapes, slot)


def _like(latest: Floats, vectors: Floats) -> NDArray[np.bool_] | None:
    """The sounds that are as like the latest as renditions of one syllable are, if they stand out as such."""
    distances = np.square(vectors - latest).mean(axis=1)
    alike = np.asarray(distances < _SAME_SOUND)
    stand_out = RECURRING <= alike.sum() < len(alike) and np.median(distances[~alike]) > 3 * _SAME_SOUND
    return alike if stand_out else None


def _smaller_group(vectors: Floats) -> NDArray[np.bool_] | None:
    """Cut the principal axis where the two sides are tightest, if they then stand well apart."""
    centred = vectors - vectors.mean(axis=0)
    # NumPy's solver finds every axis, and wakes BLAS's threads to do it.
    top = centred.shape[1] - 1
    positions = centred @ eigh(centred.T @ centred, subset_by_index=(top, top), check_finite=False)[1][:, 0]
    ordered, count = np.sort(positions), len(positions)
    below = np.arange(_SMALLEST_GROUP, count - _SMALLEST_GROUP + 1)
    pairs = below * (count - below) / count
    gaps = -np.cumsum(ordered)[below - 1] / pairs
    between = pairs * gaps**2
    cut = between.argmax()
    variance = max(1.0, (positions @ positions - between[cut]) / (count - 2))
    lower = positions < ordered[below[cut]]
    if gaps[cut] ** 2 < _SEPARATION**2 * variance or lower.sum() != below[cut]:
        return None
    # Two syllable types take turns. Long runs mean one type whose sound changed, as when the bird moves.
    if np.count_nonzero(lower[1:] != lower[:-1]) < _LEAST_MIXING * 2 * pairs[cut]:
        return None
    return np.asarray(lower if 2 * below[cut] <= count else ~lower)

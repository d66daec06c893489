"""A first guess at the states, which decides more than anything else where a fit ends."""

import numpy as np

from echoic.compiled import Floats, Integers
from echoic.models.hmm.variational.emissions import NormalWishart

CANDIDATES = 4
ROUNDS = 10


def initial_states(vectors: Floats, prior: NormalWishart, states: int, rng: np.random.Generator) -> Integers:
    """Greedy k-means++ and a few rounds of k-means, in units of the local scatter."""
    points = (vectors - prior.means) / np.sqrt(np.diag(prior.scatters[0]))
    lengths = np.einsum("ij,ij->i", points, points)

    def distances(centres: Floats) -> Floats:
        return np.asarray(np.maximum(lengths - 2 * centres @ points.T + (centres**2).sum(axis=1)[:, None], 0))

    centres = points[rng.integers(len(points), size=states)]
    nearest = distances(centres[:1])[0]
    for state in range(1, states):
        if nearest.sum() > 0:
            candidates = points[rng.choice(len(points), CANDIDATES, p=nearest / nearest.sum())]
            outcomes = np.minimum(nearest, distances(candidates))
            best = outcomes.sum(axis=1).argmin()
            centres[state], nearest = candidates[best], outcomes[best]
    for _ in range(ROUNDS):
        members = distances(centres).argmin(axis=0) == np.arange(states)[:, None]
        sizes = members.sum(axis=1)
        centres[sizes > 0] = (members @ points)[sizes > 0] / sizes[sizes > 0, None]
    return np.asarray(distances(centres).argmin(axis=0))

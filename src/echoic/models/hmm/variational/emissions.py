"""The Normal-Wishart posterior of each state's Gaussian (Bishop 2006, section 10.2)."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma, gammaln

from echoic.compiled import Floats, entry_kernel, kernel
from echoic.models.hmm.emissions import Moments, observe, whiten

LEAST_WEIGHT = 1e-12
MOST_NEIGHBOURS_SOUGHT = 1000
CHUNK = 128


class NormalWishart(NamedTuple):
    """One row for each state. `scatters` are the inverses of the Wishart's scale matrices."""

    means: Floats
    mean_weights: Floats
    freedoms: Floats
    scatters: Floats


class Densities(NamedTuple):
    """A log density is its state's constant less half the squared length of the whitened offset."""

    means: Floats
    whiteners: Floats
    constants: Floats


def default_prior(vectors: Floats) -> NormalWishart:
    """Expects states about as wide as the data's local scatter, and is easily overruled.

    It depends on the data alone, so that the bounds of all orders and sizes can be compared.
    """
    count, dimensions = vectors.shape
    sample = vectors[:: -(-count // MOST_NEIGHBOURS_SOUGHT)]
    variances = _variances(vectors)
    scaled = sample / np.sqrt(variances)
    _, neighbours = KDTree(scaled).query(scaled, [max(1, min(len(sample), 2 + len(sample) // 50))])
    offsets = sample - sample[np.ravel(neighbours)]
    within = offsets.T @ offsets / (2 * len(sample))
    within += np.diag(0.1 * np.diag(within) + 1e-4 * variances)
    return prior_around(vectors, within, 2.0 * dimensions + 2)


def _variances(vectors: Floats) -> Floats:
    return np.asarray(np.maximum(vectors.var(axis=0), 1e-12 * (1 + vectors.mean(axis=0) ** 2)))


def prior_around(vectors: Floats, within: Floats, freedom: float) -> NormalWishart:
    """Expects states anywhere in the data's range, with a covariance that is worth `freedom` sounds."""
    mean_weight = len(within) / np.trace(np.linalg.solve(within, np.diag(_variances(vectors))))
    return NormalWishart(
        vectors.mean(axis=0)[None], np.array([mean_weight]), np.array([freedom]), freedom * within[None]
    )


@entry_kernel
def _accumulate(moments: Moments, vectors: Floats, posteriors: Floats) -> None:
    for row in range(len(vectors)):
        for state in range(posteriors.shape[1]):
            if posteriors[row, state] > LEAST_WEIGHT:
                observe(moments, state, vectors[row], posteriors[row, state], 1.0)


def weighted_moments(vectors: Floats, posteriors: Floats) -> Moments:
    moments = Moments.empty(posteriors.shape[1], vectors.shape[1])
    _accumulate(moments, vectors, posteriors)
    return moments


def posterior(prior: NormalWishart, moments: Moments) -> NormalWishart:
    weights = prior.mean_weights + moments.weights
    offsets = moments.means - prior.means
    shares = moments.weights / weights
    between = (prior.mean_weights * shares)[:, None, None] * offsets[:, :, None] * offsets[:, None, :]
    return NormalWishart(
        prior.means + shares[:, None] * offsets,
        weights,
        prior.freedoms + moments.weights,
        prior.scatters + moments.scatters + between,
    )


@kernel
def _whiten_all(covariances: Floats) -> tuple[Floats, Floats]:
    whiteners, halves = np.empty_like(covariances), np.empty(len(covariances))
    for state in range(len(covariances)):
        halves[state] = whiten(covariances[state], whiteners[state])
    return whiteners, halves


def plug_in_densities(belief: NormalWishart) -> Densities:
    """True Gaussians, at the posterior's expected mean and precision."""
    whiteners, halves = _whiten_all(belief.scatters / belief.freedoms[:, None, None])
    return Densities(belief.means, whiteners, -halves - belief.means.shape[1] / 2 * np.log(2 * np.pi))


def expected_densities(belief: NormalWishart, prior: NormalWishart) -> tuple[Densities, float]:
    """The expected log densities of the variational E step, and the belief's divergence from the prior."""
    dimensions = belief.means.shape[1]
    plain = plug_in_densities(belief)
    halves = (belief.freedoms[:, None] - np.arange(dimensions)) / 2
    prior_halves = (prior.freedoms[:, None] - np.arange(dimensions)) / 2
    digammas = digamma(halves).sum(axis=1)
    shortfall = digammas - dimensions * np.log(belief.freedoms / 2) - dimensions / belief.mean_weights
    precisions = plain.whiteners.transpose(0, 2, 1) @ plain.whiteners
    offsets, ratios = belief.means - prior.means, prior.mean_weights / belief.mean_weights
    of_means = dimensions * (ratios - 1 - np.log(ratios))
    of_means += prior.mean_weights * np.einsum("ki,kij,kj->k", offsets, precisions, offsets)
    log_ratios = dimensions * np.log(belief.freedoms / (2 * np.pi)) - 2 * plain.constants
    log_ratios -= np.linalg.slogdet(prior.scatters)[1]
    of_precisions = (
        (belief.freedoms - prior.freedoms) * digammas
        + prior.freedoms * log_ratios
        + (precisions * prior.scatters).sum(axis=(1, 2))
        - dimensions * belief.freedoms
        + 2 * (gammaln(prior_halves) - gammaln(halves)).sum(axis=1)
    )
    divergence = float((of_means + of_precisions).sum() / 2)
    return plain._replace(constants=plain.constants + shortfall / 2), divergence


@kernel(fastmath={"reassoc", "contract"})
def log_densities(densities: Densities, vectors: Floats) -> Floats:
    """One row for each vector. The loops run along a chunk of vectors, where they vectorise."""
    count, dimensions = vectors.shape
    result = np.empty((count, len(densities.means)))
    columns = np.empty((dimensions, min(count, CHUNK)))
    white, squared = np.empty(CHUNK), np.empty(CHUNK)
    for first in range(0, count, CHUNK):
        size = min(CHUNK, count - first)
        for place in range(size):
            for dimension in range(dimensions):
                columns[dimension, place] = vectors[first + place, dimension] - densities.means[0, dimension]
        for state in range(len(densities.means)):
            whitener, mean = densities.whiteners[state], densities.means[state]
            squared[:size] = 0.0
            for row in range(dimensions):
                centre = 0.0
                for column in range(row + 1):
                    centre += whitener[row, column] * (mean[column] - densities.means[0, column])
                white[:size] = -centre
                for column in range(row + 1):
                    factor = whitener[row, column]
                    for place in range(size):
                        white[place] += factor * columns[column, place]
                for place in range(size):
                    squared[place] += white[place] * white[place]
            for place in range(size):
                result[first + place, state] = densities.constants[state] - 0.5 * squared[place]
    return result

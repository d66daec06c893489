"""Gaussian emissions with a Normal-Wishart prior: their statistics, updates and predictive density."""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, kernel, vector_kernel


class Moments(NamedTuple):
    """Weighted sufficient statistics, one row for each state."""

    weights: Floats
    means: Floats
    scatters: Floats
    """Sums of outer products about the mean."""

    @classmethod
    def empty(cls, states: int, dimensions: int) -> "Moments":
        """The statistics of no observations."""
        return cls(
            np.zeros(states), np.zeros((states, dimensions)), np.zeros((states, dimensions, dimensions))
        )


@vector_kernel
def observe(moments: Moments, state: int, vector: Floats, weight: float, retention: float) -> None:
    """Scale a state's statistics by `retention`, then add an observation of positive `weight`."""
    mean, scatter = moments.means[state], moments.scatters[state]
    before = retention * moments.weights[state]
    share = weight / (before + weight)
    for row in range(len(vector)):
        for column in range(len(vector)):
            product = (vector[row] - mean[row]) * (vector[column] - mean[column])
            scatter[row, column] = retention * scatter[row, column] + before * share * product
    for row in range(len(vector)):
        mean[row] += share * (vector[row] - mean[row])
    moments.weights[state] = before + weight


@kernel
def whiten(covariance: Floats, whitener: Floats) -> float:
    """Write the inverse Cholesky factor of `covariance` to `whitener`; return half its log determinant."""
    size = len(covariance)
    factor = np.zeros((size, size))
    half_log_determinant = 0.0
    for row in range(size):
        for column in range(row + 1):
            rest = covariance[row, column]
            for inner in range(column):
                rest -= factor[row, inner] * factor[column, inner]
            if column < row:
                factor[row, column] = rest / factor[column, column]
            else:  # Rounding can leave the pivot of a nearly singular matrix at or below zero.
                factor[row, row] = math.sqrt(max(rest, 1e-12 * covariance[row, row], 1e-300))
        half_log_determinant += math.log(factor[row, row])
        for column in range(size):
            whitener[row, column] = 0.0
        whitener[row, row] = 1.0 / factor[row, row]
        for inner in range(row):
            ratio = factor[row, inner] / factor[row, row]
            for column in range(inner + 1):
                whitener[row, column] -= ratio * whitener[inner, column]
    return half_log_determinant


@vector_kernel
def squared_distance(whitener: Floats, mean: Floats, vector: Floats) -> float:
    """The squared Mahalanobis distance under the covariance that `whitener` came from."""
    total = 0.0
    for row in range(len(vector)):
        white = 0.0
        for column in range(len(vector)):
            white += whitener[row, column] * (vector[column] - mean[column])
        total += white * white
    return total


@kernel
def log_student(squared: float, half_log_determinant: float, dimensions: int, freedom: float) -> float:
    """The natural log density of a multivariate Student's t at a squared Mahalanobis distance."""
    power = 0.5 * (freedom + dimensions)
    constant = (
        math.lgamma(power) - math.lgamma(0.5 * freedom) - 0.5 * dimensions * math.log(freedom * math.pi)
    )
    return constant - half_log_determinant - power * math.log1p(squared / freedom)

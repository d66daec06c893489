"""Gradient descent for the network: orthogonalised momentum (Muon) for its layers, and Adam for the rest."""

import numpy as np

from echoic.compiled import Samples
from echoic.models.ear.network import Network

LAYER_RATE, OTHER_RATE, DECAY = 0.02, 0.005, 0.05
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""Jordan et al. (2024): five steps of this quintic bring every singular value near 1."""


class Descent:
    """Changes its network in place."""

    def __init__(self, network: Network) -> None:
        self._network, self._steps = network, 0
        self._means = [np.zeros_like(part) for part in network]
        self._squares = [np.zeros_like(part) for part in network]

    def step(self, gradient: Network, pace: float) -> None:
        """`pace` scales the learning rates."""
        self._steps += 1
        for part, slope, mean, square in zip(
            self._network, gradient, self._means, self._squares, strict=True
        ):
            mean += (1 - MOMENTUM) * (slope - mean)
            if part is self._network.weights:
                ahead = MOMENTUM * mean + (1 - MOMENTUM) * slope
                part -= pace * LAYER_RATE * (_orthogonalised(ahead) + DECAY * part)
            else:
                square += (1 - SQUARE_MOMENTUM) * (slope * slope - square)
                spread = np.sqrt(square / (1 - SQUARE_MOMENTUM**self._steps)) + 1e-8
                part -= pace * OTHER_RATE * mean / spread


def _orthogonalised(matrices: Samples) -> Samples:
    first, third, fifth = NEWTON_SCHULZ
    matrices = matrices / (np.linalg.norm(matrices, axis=(1, 2), keepdims=True) + 1e-12)
    for _ in range(5):
        square = matrices @ matrices.transpose(0, 2, 1)
        matrices = first * matrices + (third * square + fifth * square @ square) @ matrices
    return np.asarray(matrices)

"""An HMM filter that learns as it listens."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.compiled import Floats
from echoic.config.hmm import HMMSettings
from echoic.errors import InputError, SettingsError
from echoic.models.hmm_learning import Memory, Tuning, step

_FARTHEST = 1e6  # In spreads. Clipping there keeps every square finite and every covariance invertible.


class Inference(NamedTuple):
    """What the filter makes of one sound. Surprises are in bits."""

    state: int
    """The most probable state; -1 for an unknown sound while learning is off and no state exists."""
    probability: float
    """The posterior probability of that state."""
    surprise: float
    """−log2 of the predictive density. It is the sum of the next two, and may be negative."""
    sequence_surprise: float
    """−log2 of the probability that the sounds before gave to the state."""
    acoustic_surprise: float
    """The rest: how unlike its state the sound was."""
    label: str
    """The name of the state's sound."""


def label_name(number: int) -> str:
    """Name 0, 1, … as a, b, … z, aa, ab, …"""
    rest, letter = divmod(number, 26)
    return (label_name(rest - 1) if rest else "") + chr(ord("a") + letter)


class OnlineHMM:
    """A first-order HMM with Gaussian emissions whose states are born as new sounds appear.

    `spread` is the expected standard deviation of each feature within a state.

    >>> hmm = OnlineHMM(HMMSettings(), spread=np.array([0.15]))
    >>> [hmm.update(np.array([pitch])).label for pitch in (60.0, 64.0, 60.1, 67.0, 64.0)]
    ['a', 'b', 'a', 'c', 'b']
    """

    def __init__(self, settings: HMMSettings, spread: Floats) -> None:
        self._spread = np.array(spread, dtype=np.float64)
        if (
            self._spread.ndim != 1
            or not len(spread)
            or not np.all((self._spread > 0) & (self._spread < np.inf))
        ):
            raise SettingsError("spread must hold one positive, finite standard deviation for each feature")
        self._settings = settings
        self._tuning = Tuning.of(settings)
        self._unit_bits = float(np.log2(self._spread).sum())
        self.reset()

    def reset(self) -> None:
        """Forget everything."""
        self._memory = Memory.empty(self._settings.max_states, len(self._spread))

    def new_sequence(self) -> None:
        """End the context and keep what was learned."""
        self._memory.belief[:] = 0.0
        self._memory.belief[-1] = 1.0

    def update(self, vector: ArrayLike, learn: bool = True) -> Inference:
        """Hear one sound. With `learn` off, only the context moves on."""
        vector = np.asarray(vector, dtype=np.float64)
        if vector.shape != self._spread.shape or not np.isfinite(vector).all():
            raise InputError(f"the HMM needs a vector of {len(self._spread)} finite values")
        scaled = np.clip(vector / self._spread, -_FARTHEST, _FARTHEST)
        state, probability, log_density, log_prior = step(self._memory, self._tuning, scaled, learn)
        surprise = self._unit_bits - log_density / math.log(2)
        sequential = -log_prior / math.log(2)
        return Inference(state, probability, surprise, sequential, surprise - sequential, label_name(state))

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that was learned, as plain arrays."""
        return {name: array.copy() for name, array in self._memory.arrays().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from what `state` returned."""
        for name, array in self._memory.arrays().items():
            if name not in state or state[name].shape != array.shape:
                raise InputError(f"the saved HMM has no {name} of shape {array.shape}")
        for name, array in self._memory.arrays().items():
            array[...] = state[name]

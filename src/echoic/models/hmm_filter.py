"""An HMM filter that learns as it listens."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.compiled import Floats
from echoic.config.hmm import HMMSettings
from echoic.errors import InputError, SettingsError
from echoic.models.hmm_learning import Memory, Shapes, Tuning, reshape, step
from echoic.models.hmm_splitting import review

UNHEARD = "?"
"""The label of a sound that fits no state while learning is off."""

_LARGEST_SAVED = 1e30
_FARTHEST = 1e6  # In spreads. Clipping there keeps every square finite and every covariance invertible.


class Inference(NamedTuple):
    """What the filter makes of one sound. Surprises are in bits."""

    state: int
    """The most probable state; -1 for a sound that fits none while learning is off."""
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
        self._limit = _FARTHEST * self._spread
        self._tuning = Tuning(
            settings.birth_weight,
            settings.novelty,
            1 - 1 / settings.emission_memory,
            1 - 1 / settings.transition_memory,
        )
        self._unit_bits = float(np.log2(self._spread).sum())
        self.reset()

    def reset(self) -> None:
        """Forget everything."""
        self._memory = Memory.empty(self._settings.max_states, len(self._spread))
        self._shapes = Shapes(np.zeros_like(self._memory.scatters), np.zeros_like(self._memory.weights))

    def new_sequence(self) -> None:
        """End the context and keep what was learned."""
        self._memory.belief[:] = 0.0
        self._memory.belief[-1] = 1.0

    def update(self, vector: ArrayLike, learn: bool = True) -> Inference:
        """Hear one sound. With `learn` off, only the context moves on."""
        vector = np.asarray(vector, dtype=np.float64)
        if vector.shape != self._spread.shape or not np.isfinite(vector).all():
            raise InputError(f"the HMM needs a vector of {len(self._spread)} finite values")
        scaled = np.minimum(np.maximum(vector, -self._limit), self._limit) / self._spread
        state, probability, prior, log_density = step(
            self._memory, self._shapes, self._tuning, scaled, bool(learn)
        )
        if learn:
            review(self._memory, self._shapes, state)
        surprise = self._unit_bits - log_density / math.log(2)
        sequential = math.log2(1 / min(prior, 1.0))
        label = UNHEARD if state < 0 else label_name(state)
        return Inference(state, probability, surprise, sequential, surprise - sequential, label)

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that was learned, as plain arrays. Means and scatters are in units of `spread`."""
        arrays = {"spread": self._spread, **self._memory._asdict()}
        return {name: array.copy() for name, array in arrays.items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from what `state` returned. If that is refused, nothing changes."""
        arrays = {name: _checked(state, name, like.shape) for name, like in self.state().items()}
        if not np.allclose(arrays.pop("spread"), self._spread):
            raise InputError("the saved HMM was learned on other features: start without it")
        memory = Memory(**arrays)
        alive = memory.weights > 0
        if (
            not math.isclose(memory.belief.sum(), 1.0, abs_tol=1e-4)
            or np.any(memory.weights[alive] < 1)
            or np.any(memory.counts[:, :-1][:, ~alive])
            or np.any(np.abs(memory.means) > 2 * _FARTHEST)
            or np.any(np.linalg.eigvalsh(memory.scatters)[:, 0] < -1e-9 * (1 + memory.scatters.max()))
        ):
            raise InputError("the saved HMM is damaged: its arrays contradict each other")
        self._memory = memory
        for slot in np.flatnonzero(alive):
            reshape(memory, self._shapes, int(slot))


def _checked(state: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, ...]) -> Floats:
    if name not in state or np.shape(state[name]) != shape:
        raise InputError(
            f"the saved HMM has no {name} of shape {shape}: were its features or max_states different?"
        )
    array = np.asarray(state[name])
    least = -_LARGEST_SAVED if name in ("means", "scatters", "recent") else 0.0
    if array.dtype.kind not in "fiu" or not np.all((array >= least) & (array <= _LARGEST_SAVED)):
        raise InputError(f"the saved HMM is damaged: {name} holds impossible values")
    return np.array(array, dtype=np.float64, order="C")

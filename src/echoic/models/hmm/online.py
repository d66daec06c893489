"""An HMM filter that learns as it listens."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from echoic.compiled import Floats
from echoic.config.hmm import HMMSettings
from echoic.errors import InputError, SettingsError
from echoic.events import NOISE
from echoic.models.hmm.learning import Memory, Shapes, Tuning, reshape, step
from echoic.models.hmm.naming import RECURRING, RESEMBLING, UNNAMED, Names
from echoic.models.hmm.snapshot import Snapshot, from_snapshot, take_snapshot
from echoic.models.hmm.splitting import review

SPARE_SLOTS = 16  # Room for states is made as they come.
_NO_HANDICAPS = np.zeros(0)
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
    """The name of the state's sound, which other states may share; `-` for noise."""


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
        self.reset()

    def __repr__(self) -> str:
        states = np.count_nonzero(self._memory.weights)
        return f"<OnlineHMM of {states} states over {len(self._spread)} features>"

    def reset(self) -> None:
        """Forget everything."""
        self._adopt(
            Memory.empty(min(SPARE_SLOTS, self._settings.max_states), len(self._spread)),
            [],
            np.diag(1 / self._spread),
        )

    def new_sequence(self) -> None:
        """End the context and keep what was learned."""
        self._memory.belief[:] = 0.0
        self._memory.belief[-1] = 1.0

    def update(self, vector: ArrayLike, learn: bool = True) -> Inference:
        """Hear one sound. With `learn` off, only the context moves on. Noise leaves the context as it was."""
        vector = np.asarray(vector, dtype=np.float64)
        if vector.shape != self._spread.shape or not np.isfinite(vector).all():
            raise InputError(f"the HMM needs a vector of {len(self._spread)} finite values")
        white = self._whitening @ np.minimum(np.maximum(vector, -self._limit), self._limit)
        if learn and len(self._memory.weights) < self._settings.max_states and self._memory.weights[-2]:
            self.restore(self.state())  # One sound may both be born and split a state.
        memory, shapes, names = self._memory, self._shapes, self._names
        context = memory.belief.copy()
        state, probability, prior, log_density = step(
            memory, shapes, self._tuning, white, self._handicaps(), bool(learn)
        )
        if learn and memory.weights[state] == 1.0:
            names.by_state[state] = UNNAMED
        label = self._label(state, white)
        if label == NOISE:
            memory.belief[:] = context
        if (
            learn
            and (child := review(memory, shapes, state, is_noise=names.by_state[state] == NOISE)) is not None
        ):
            names.divide(state, child)
        surprise = self._unit_bits - log_density / math.log(2)
        sequential = math.log2(1 / min(prior, 1.0))
        return Inference(state, probability, surprise, sequential, surprise - sequential, label)

    def _handicaps(self) -> Floats:
        return _NO_HANDICAPS

    def _label(self, state: int, white: Floats) -> str:
        if state >= 0:
            return self._names.label(state, self._memory, self._shapes)
        kin, distance = self._names.nearest(white, self._memory, self._shapes)
        return kin if distance < RESEMBLING else NOISE

    def distance(self, vector: Floats) -> float:
        """From the closest established state: squared and for each feature, so about 1 for its own."""
        return self._names.nearest(self._whitening @ vector, self._memory, self._shapes)[1]

    def displacement(self, state: int, vector: Floats, slope: Floats) -> float | None:
        """How far a sound lies from its state along the direction `slope @ mean`, by weighted least squares.

        None while the state is too young to tell.
        """
        if state < 0 or self._memory.heard[state] < RECURRING:
            return None
        whitener, white_mean = self._shapes.whiteners[state] @ self._whitening, self._memory.means[state]
        mean = self._colouring @ white_mean
        direction = whitener @ (slope @ mean)
        return float(direction @ (whitener @ (vector - mean)) / (direction @ direction + 1e-9))

    def state(self) -> Snapshot:
        """A copy of all that was learned, as arrays that `np.savez` stores without pickle."""
        return take_snapshot(self._memory, self._names.by_state, self._whitening)

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from a `state()`, or from a fitted model's. If it is refused, nothing changes."""
        slots = min(np.size(state.get("names", ())) + SPARE_SLOTS, self._settings.max_states)
        self._adopt(*from_snapshot(state, len(self._spread), slots))

    def _adopt(self, memory: Memory, names: list[str], whitening: Floats) -> None:
        sign, log_determinant = np.linalg.slogdet(whitening)
        if not sign:
            raise InputError("the HMM state cannot be restored: its whitening is singular")
        self._memory = memory
        self._whitening = whitening
        self._unit_bits = -float(log_determinant) / math.log(2)
        self._colouring = np.linalg.inv(whitening)
        self._names = Names(len(memory.weights), names, known=bool(memory.fitted.any()))
        self._shapes = Shapes(np.zeros(memory.scatters.shape), np.zeros(len(memory.weights)))
        for state in range(len(names)):
            reshape(memory, self._shapes, state)

"""The PPM-Decay model as its users see it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.checks import check_integer
from echoic.compiled import Floats
from echoic.errors import InputError
from echoic.models.context_tree import ABSENT, find_ngram
from echoic.models.ppm_decay.memory import Memory, empty_memory, resized
from echoic.models.ppm_decay.parameters import LARGEST, Parameters
from echoic.models.ppm_decay.prediction import fill_distribution, step, steps, weigh_ngram
from echoic.models.ppm_decay.snapshot import from_snapshot, take_snapshot
from echoic.models.ppm_decay.upkeep import make_room
from echoic.models.results import Prediction, Predictions
from echoic.models.sequence_model import MAX_ALPHABET_SIZE, SequenceModel, Symbol


class PPMDecay(SequenceModel):
    """Predicts each symbol from the n-grams heard before it, weighted by how long ago that was.

    The model of Harrison, Bianco, Chait and Pearce (2020), "PPM-Decay: A computational model of auditory
    prediction with memory decay", with the parameter names and defaults of their R package `ppm`. Symbols
    count from 0, and times, in seconds, never go backwards.

    It is exact while it holds at most `max_contexts` n-grams, and at most `max_pending` symbols are in the
    buffer and the short-term phase together. `evictions` and `overflows` count what exceeded them.

    >>> model = PPMDecay(alphabet_size=3, order_bound=1)
    >>> model.model_sequence([0, 1, 0, 1], [0, 1, 2, 3]).information_content.round(2).tolist()
    [1.58, 2.75, 1.19, 0.64]
    >>> int(model.predict(time=4).argmax())
    0
    """

    _memory: Memory
    _earliest: float  # the time of the last symbol, kept here because reading it from `_memory` is slow

    def __init__(
        self,
        alphabet_size: int | None = None,
        *,
        order_bound: int = 10,
        ltm_weight: float = 1.0,
        ltm_half_life: float = 10.0,
        ltm_asymptote: float = 0.0,
        noise: float = 0.0,
        stm_weight: float = 1.0,
        stm_duration: float = 0.0,
        buffer_weight: float = 1.0,
        buffer_length_time: float = 0.0,
        buffer_length_items: int = 0,
        only_learn_from_buffer: bool = False,
        only_predict_from_buffer: bool = False,
        alphabet_levels: Sequence[str] = (),
        seed: int = 0,
        max_contexts: int = 250_000,
        max_pending: int = 16_000,
    ) -> None:
        super().__init__(alphabet_size, alphabet_levels)
        self._parameters = Parameters(
            order_bound,
            ltm_weight,
            ltm_half_life,
            ltm_asymptote,
            noise,
            stm_weight,
            stm_duration,
            buffer_weight,
            buffer_length_time,
            buffer_length_items,
            only_learn_from_buffer,
            only_predict_from_buffer,
            seed,
            max_contexts,
            max_pending,
        )
        self._parameters.check()
        self.reset()

    @property
    def parameters(self) -> Parameters:
        return self._parameters

    def _arguments(self) -> dict[str, Any]:
        return self._parameters._asdict()

    @property
    def last_time(self) -> float | None:
        """When the latest symbol was learned, if any was."""
        return float(self._memory.core["time"][0]) if self._counter("learned") else None

    @property
    def contexts(self) -> int:
        """How many n-grams are held."""
        return self._counter("size") - 1

    @property
    def evictions(self) -> int:
        """How many n-grams were dropped at `max_contexts` before they had faded."""
        return self._counter("evictions")

    @property
    def overflows(self) -> int:
        """How many observations were moved to the long-term phase early, at `max_pending`."""
        return self._counter("overflows")

    def update(self, symbol: Symbol, time: float, learn: bool = True) -> Prediction:
        """Predict the symbol, then learn it. Without `learn`, it only becomes the context."""
        return Prediction._make(self._step(symbol, time, True, bool(learn))[:-1])

    def learn(self, symbol: Symbol, time: float) -> None:
        self._step(symbol, time, False, True)

    def predict(self, time: float, *, noise_free: bool = False) -> Floats:
        """The probability of each symbol, were it to come at `time`. The model stays as it is."""
        distribution = np.empty(self._alphabet_size)
        fill_distribution(self._memory, self._checked_time(time), distribution, not noise_free)
        return distribution

    def model_sequence(
        self, symbols: ArrayLike, times: ArrayLike, *, train: bool = True, distribution: bool = False
    ) -> Predictions:
        """Start a new sequence, and `update` with each symbol in turn."""
        symbols = self._checked_symbols(symbols)
        times = self._checked_times(times, len(symbols))
        self.new_sequence()
        results = np.empty((len(Prediction._fields), len(symbols)))
        distributions, start = np.empty((len(symbols) if distribution else 0, self._alphabet_size)), 0
        while start := steps(self._memory, symbols, times, results, distributions, start, bool(train)):
            self._memory = make_room(self._memory, self._parameters)
        if len(times):
            self._earliest = float(times[-1])
        return Predictions.of(results, distributions if distribution else None)

    def generate(self, times: ArrayLike, *, seed: int = 0, train: bool = False) -> list[Symbol]:
        """Sample a new sequence, with a symbol at each time."""
        return self._sample(self._checked_times(times, int(np.size(times))).tolist(), seed, train)

    def weight(self, ngram: ArrayLike, time: float) -> float:
        """The n-gram's weight at a time from the last symbol's on, without noise."""
        symbols, time = self._checked_symbols(ngram), self._checked_time(time)
        context = find_ngram(self._memory.nodes, symbols[:-1])
        if context == ABSENT or not 0 < len(symbols) <= len(self._memory.orders):
            return 0.0
        return weigh_ngram(self._memory, context, len(symbols) - 1, int(symbols[-1]), time)

    def new_sequence(self) -> None:
        """End the context and keep the memory."""
        self._memory.core["context_length"] = 0
        self._memory.orders["context"][1:] = ABSENT

    def reset(self) -> None:
        """Forget everything, and start the clock and the noise again. The alphabet keeps its size."""
        self._memory = empty_memory(self._parameters, self._alphabet_size)
        self._earliest = -LARGEST

    def grow(self, alphabet_size: int) -> None:
        """Enlarge the alphabet with symbols that have not been heard yet."""
        check_integer("alphabet_size", alphabet_size, self._alphabet_size, MAX_ALPHABET_SIZE)
        if alphabet_size > self._alphabet_size:
            self._adopt(resized(self._memory, int(alphabet_size), self._memory.nodes))

    def shift_time(self, offset: float) -> None:
        """Add `offset` to every remembered time, to go on under another clock.

        After `shift_time(-model.last_time - pause)`, the last symbol lies `pause` seconds before time 0.
        """
        if not abs(offset) + abs(self.last_time or 0) <= LARGEST:
            raise InputError(f"the time shift must be a finite number, not {offset!r}")
        memory = self._memory
        for times in (memory.nodes["anchor"], memory.orders["began"], memory.pending["began"]):
            times += offset
        memory.core["time"] += offset
        self._adopt(memory)

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that was learned, as arrays that `np.savez` stores without pickle."""
        return take_snapshot(self._memory)

    def restore(self, state: Mapping[str, Any]) -> None:
        """Replace the memory with a `state()`. The alphabet grows to the saved one if that is larger."""
        self._adopt(from_snapshot(state, self._parameters, self._alphabet_size))

    def _adopt(self, memory: Memory) -> None:
        self._memory = memory
        self._alphabet_size = len(memory.probabilities)
        self._earliest = max(float(memory.core["time"][0]), -LARGEST)

    def _counter(self, name: str) -> int:
        return int(self._memory.core[name][0])

    def _step(
        self, symbol: Symbol, time: float, predicting: bool, learning: bool
    ) -> tuple[float, float, float, int, bool]:
        time = self._checked_time(time)
        result = step(self._memory, self._checked_symbol(symbol), time, predicting, learning)
        self._earliest = time
        if result[-1]:
            self._memory = make_room(self._memory, self._parameters)
        return result

    def _checked_time(self, time: Any) -> float:
        try:
            finite = math.isfinite(time) and abs(seconds := float(time)) <= LARGEST
        except (TypeError, OverflowError):
            finite = False
        if not finite:
            raise InputError(f"a time must be a finite number of seconds, not {time}")
        if seconds < self._earliest:
            raise InputError(f"times must not go backwards, but {time} follows {self._earliest}")
        return seconds

    def _checked_times(self, times: ArrayLike, count: int) -> Floats:
        try:
            seconds = np.array(times, np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"times must be a sequence of numbers: {error}") from None
        if seconds.shape != (count,):
            raise InputError(f"expected one time per symbol, not shape {seconds.shape} for {count}")
        if count:
            self._checked_time(seconds[0])
            ordered = seconds[1:] >= seconds[:-1]
            if np.count_nonzero(ordered) < len(ordered):
                at = int(ordered.argmin()) + 1
                raise InputError(f"time {seconds[at]} at index {at} is missing or goes backwards")
            self._checked_time(seconds[-1])
        return seconds

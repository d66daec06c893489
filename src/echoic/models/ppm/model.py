"""Classic PPM as its users see it."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from echoic.checks import SavedArrays, check_integer
from echoic.compiled import Floats, Records
from echoic.errors import SettingsError
from echoic.models.context_tree import ABSENT, ROOT, compact, find_ngram
from echoic.models.ppm.kernels import CORE, ESCAPES, NODE, Memory, predict, steps
from echoic.models.results import Prediction, Predictions
from echoic.models.sequence_model import MAX_ALPHABET_SIZE, SequenceModel, Symbol

FORMAT = 1


class PPM(SequenceModel):
    """Prediction by partial matching (Cleary and Witten 1984; Bunton 1997), with the defaults of R's `ppm`.

    It has no clock: a time is accepted, so that it can stand in for `PPMDecay`, and ignored. It is exact up
    to `max_contexts` n-grams; past that the rarest quarter is evicted and counted in `evictions`.

    >>> PPM(alphabet_levels="abcdr").model_sequence("abracadabra").information_content[-2:].round(1).tolist()
    [1.3, 1.2]
    """

    last_time = None

    def __init__(
        self,
        alphabet_size: int | None = None,
        *,
        order_bound: int = 10,
        shortest_deterministic: bool = True,
        exclusion: bool = True,
        update_exclusion: bool = True,
        escape: str = "c",
        alphabet_levels: Sequence[str] = (),
        max_contexts: int = 5_000_000,
    ) -> None:
        super().__init__(alphabet_size, alphabet_levels)
        check_integer("order_bound", order_bound, 0, 100)
        check_integer("max_contexts", max_contexts, 4 * (order_bound + 2), 2**30)
        if str(escape).lower() not in ESCAPES:
            raise SettingsError(f"escape must be one of {', '.join(ESCAPES)}, not {escape!r}")
        self._order_bound = int(order_bound)
        self._max_contexts = int(max_contexts)
        self._escape = escape.lower()
        self._switches = {
            "shortest_deterministic": bool(shortest_deterministic),
            "exclusion": bool(exclusion),
            "update_exclusion": bool(update_exclusion),
        }
        self.reset()

    def _arguments(self) -> dict[str, Any]:
        return {
            "order_bound": self._order_bound,
            "escape": self._escape,
            "max_contexts": self._max_contexts,
            **self._switches,
        }

    @property
    def contexts(self) -> int:
        """How many n-grams are held."""
        return int(self._memory.core["size"][0]) - 1

    def reset(self) -> None:
        """Forget everything."""
        core = np.array([(1, ESCAPES.index(self._escape), *self._switches.values())], CORE)
        contexts = np.zeros(self._order_bound + 1, np.int64)
        self._memory = Memory(core, np.zeros(0, NODE), contexts, np.zeros((2, self._alphabet_size)))
        self._hold(np.array([(ABSENT,) * 4 + (0, 0)], NODE), np.ones(1, bool))
        self.evictions = 0
        self.new_sequence()

    def new_sequence(self) -> None:
        """End the context and keep the memory."""
        self._memory.contexts[1:] = ABSENT

    def grow(self, alphabet_size: int) -> None:
        check_integer("alphabet_size", alphabet_size, self._alphabet_size, MAX_ALPHABET_SIZE)
        self._alphabet_size = int(alphabet_size)
        self._memory = self._memory._replace(work=np.zeros((2, alphabet_size)))

    def resize(self, alphabet_size: int) -> None:
        """Like `grow`, but the alphabet may also shrink back, to any size that holds the symbols learned."""
        if alphabet_size != self._alphabet_size:
            self._alphabet_size = int(self._memory.nodes["symbol"][1 : self.contexts + 1].max(initial=0)) + 1
            self.grow(alphabet_size)

    def predict(self, time: float = 0.0, *, noise_free: bool = True) -> Floats:
        """The probability of each symbol. There is never any noise."""
        predict(self._memory)
        return np.array(self._memory.work[0])

    def update(self, symbol: Symbol, time: float = 0.0, learn: bool = True) -> Prediction:
        """Predict the symbol, then learn it. Without `learn`, it only becomes the context."""
        results = self._run(np.array([self._checked_symbol(symbol)]), np.empty((0, 0)), learn)[:, 0].tolist()
        return Prediction(results[0], results[1], results[2], int(results[3]))

    def model_sequence(
        self,
        symbols: ArrayLike,
        times: ArrayLike | None = None,
        *,
        train: bool = True,
        distribution: bool = False,
    ) -> Predictions:
        """Start a new sequence, and `update` with each symbol in turn."""
        checked = self._checked_symbols(symbols)
        distributions = np.empty((len(checked) if distribution else 0, self._alphabet_size))
        self.new_sequence()
        return Predictions.of(
            self._run(checked, distributions, train), distributions if distribution else None
        )

    def generate(self, length: int, *, seed: int = 0, train: bool = False) -> list[Symbol]:
        """Sample a new sequence."""
        return self._sample(repeat(0.0, length), seed, train)

    def weight(self, ngram: ArrayLike, *, update_excluded: bool = False) -> float:
        """How often the n-gram has been counted."""
        node = find_ngram(self._memory.nodes, self._checked_symbols(ngram))
        return (
            0.0
            if node == ABSENT
            else float(self._memory.nodes["excluded_count" if update_excluded else "count"][node])
        )

    def shift_time(self, offset: float) -> None:
        """There is no clock to shift."""

    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of what was learned. N-grams count from 1; each is an earlier one, or 0, plus a symbol."""
        ngrams = self._memory.nodes[1 : self.contexts + 1]
        numbers = {"format": FORMAT, "alphabet_size": self._alphabet_size, "evictions": self.evictions}
        fields = {f"ngram_{name}": ngrams[name] for name in ("parent", "symbol", "count", "excluded_count")}
        return {
            name: np.array(value)
            for name, value in (numbers | fields | {"context": self._memory.contexts}).items()
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        saved = SavedArrays(state, "PPM", FORMAT)
        size = int(saved.integers("alphabet_size", (), 1, MAX_ALPHABET_SIZE))
        parents = saved.integers("ngram_parent", (None,), 0, self._max_contexts)
        nodes = np.zeros(len(parents) + 1, NODE)
        nodes["parent"][1:] = parents
        nodes["symbol"][1:] = saved.integers("ngram_symbol", parents.shape, 0, size - 1)
        for name in ("count", "excluded_count"):
            nodes[name][1:] = saved.floats(f"ngram_{name}", parents.shape, 0, 1e30)
        contexts = saved.integers("context", self._memory.contexts.shape, ABSENT, len(parents))
        evictions = int(saved.integers("evictions", (), 0, 2**62))
        is_tree = np.all(parents <= np.arange(len(parents))) and len(
            np.unique(parents * size + nodes["symbol"][1:])
        ) == len(parents)
        saved.require(is_tree and contexts[0] == ROOT, "its n-grams do not form a tree")
        self.grow(max(size, self._alphabet_size))
        self._memory.contexts[:], self.evictions = contexts, evictions
        self._hold(nodes, np.ones(len(nodes), bool))

    def _run(self, symbols: NDArray[np.int64], distributions: Floats, learn: bool) -> Floats:
        results, done = np.empty((len(Prediction._fields), len(symbols))), 0
        while (done := steps(self._memory, symbols, results, distributions, done, bool(learn))) < len(
            symbols
        ):
            nodes = self._memory.nodes[: self.contexts + 1]
            keep = np.ones(len(nodes), bool)
            if self.contexts + self._order_bound >= self._max_contexts:
                keep[np.argsort(nodes["count"][1:], kind="stable")[: len(nodes) // 4] + 1] = False
            self._hold(nodes, keep)
            self.evictions += len(nodes) - 1 - self.contexts
        return results

    def _hold(self, nodes: Records, keep: NDArray[np.bool_]) -> None:
        """Keep these n-grams, in an array with room for more."""
        room = max(len(nodes), min(2 * len(nodes) + 256, self._max_contexts + 1))
        held = np.zeros(room + (room == len(nodes)) * len(self._memory.contexts), NODE)
        moved_to = np.empty(len(nodes), np.int32)
        held[: len(nodes)] = nodes
        self._memory.core["size"] = compact(held, keep, moved_to)
        contexts = self._memory.contexts
        contexts[contexts != ABSENT] = moved_to[contexts[contexts != ABSENT]]
        self._memory = self._memory._replace(nodes=held)

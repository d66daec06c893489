"""What a PPM-Decay model has learned, as plain arrays. docs/models.md describes the layout."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echoic.checks import SavedArrays
from echoic.compiled import Floats, Integers
from echoic.errors import InputError
from echoic.models.context_tree import ABSENT, ROOT
from echoic.models.ppm_decay.memory import FIRST_NODES, FIRST_PENDING, Memory, empty_memory
from echoic.models.ppm_decay.parameters import LARGEST, Parameters
from echoic.models.ppm_decay.upkeep import keep_only
from echoic.models.sequence_model import MAX_ALPHABET_SIZE

FORMAT = 1
# The stored sums mean nothing under other values of these. The weights and the noise apply at recall.
SHAPING = ("order_bound", "ltm_half_life", "stm_duration", "buffer_length_time", "buffer_length_items")
_COUNTERS = ("learned", "evictions", "overflows")


def take_snapshot(memory: Memory) -> dict[str, NDArray[Any]]:
    core, orders = memory.core[0], memory.orders
    nodes = memory.nodes[: core["size"]]
    ngrams = nodes[1:]
    elapsed = core["time"] - nodes["anchor"][ngrams["parent"]]
    positions = np.arange(orders["stm_cursor"].min(), core["learned"])
    pending = memory.pending[positions % len(memory.pending)]
    context = orders[1 : core["context_length"] + 1]
    return {
        "format": np.array(FORMAT),
        "alphabet_size": np.array(len(memory.probabilities)),
        **{name: np.array(core[name]) for name in (*SHAPING, *_COUNTERS, "time")},
        "ngram_prefix": ngrams["parent"].copy(),
        "ngram_symbol": ngrams["symbol"].copy(),
        "ngram_ltm_count": ngrams["ltm_count"].copy(),
        "ngram_ltm_sum": ngrams["ltm_sum"] * np.exp(-core["ltm_rate"] * elapsed),
        "pending_ngram": np.where(positions[:, None] >= orders["stm_cursor"], pending["node"], ABSENT),
        "pending_began": pending["began"].copy(),
        "context_ngram": context["context"].copy(),
        "context_began": context["began"].copy(),
    }


def from_snapshot(state: Mapping[str, Any], parameters: Parameters, least_alphabet: int) -> Memory:
    """Checks everything that the kernels take on trust."""
    saved = SavedArrays(state, "PPM-Decay", FORMAT)
    for name in SHAPING:
        theirs, ours = saved.floats(name, (), 0, math.inf), getattr(parameters, name)
        if theirs != ours:
            raise InputError(f"the PPM-Decay state was learned with {name} = {theirs:g}, not {ours:g}")
    alphabet_size = int(saved.integers("alphabet_size", (), 1, MAX_ALPHABET_SIZE))
    counters = {name: int(saved.integers(name, (), 0, 2**61)) for name in _COUNTERS}
    learned, width = counters["learned"], parameters.order_bound + 1
    time = float(saved.floats("time", (), *((-LARGEST, LARGEST) if learned else (-math.inf, -math.inf))))

    prefixes = saved.integers("ngram_prefix", (None,), 0, 2**30)
    count = len(prefixes)
    symbols = saved.integers("ngram_symbol", (count,), 0, alphabet_size - 1)
    observed = saved.integers("pending_ngram", (None, width), ABSENT, count)
    context = saved.integers("context_ngram", (None,), ABSENT, count)
    saved.require(len(observed) <= learned and count <= learned * width, "it holds more than was learned")
    saved.require(len(context) <= min(learned, width - 1), "its context is too long")
    saved.require(np.all(prefixes <= np.arange(count)), "an n-gram comes before its prefix")
    saved.require(len(np.unique(prefixes * alphabet_size + symbols)) == count, "an n-gram is listed twice")
    lengths = _lengths(prefixes, width)
    saved.require(lengths.max() <= width, "an n-gram is too long")
    for ngrams in (observed, context):
        fitting = (ngrams == ABSENT) | (lengths[ngrams] == np.arange(1, ngrams.shape[-1] + 1))
        saved.require(fitting.all(), "an n-gram is listed under the wrong order")
    if count > parameters.max_contexts:
        raise InputError(f"the PPM-Decay state holds {count:,} contexts; raise max_contexts to that or more")

    ring = max(FIRST_PENDING, 1 << len(observed).bit_length())
    memory = empty_memory(parameters, max(alphabet_size, least_alphabet), max(FIRST_NODES, 2 * count), ring)
    for name, value in {**counters, "time": time, "context_length": len(context)}.items():
        memory.core[name] = value
    ngrams_held = memory.nodes[1 : count + 1]
    ngrams_held["parent"], ngrams_held["symbol"] = prefixes, symbols
    ngrams_held["ltm_count"] = saved.floats("ngram_ltm_count", (count,), 0, learned)
    ngrams_held["ltm_sum"] = saved.floats("ngram_ltm_sum", (count,), 0, 2 * learned)
    memory.nodes["anchor"] = time if learned else 0
    memory.orders["context"][1 : len(context) + 1] = context
    memory.orders["began"][1 : len(context) + 1] = saved.floats(
        "context_began", context.shape, -LARGEST, time
    )
    began = saved.floats("pending_began", observed.shape, -LARGEST, LARGEST)
    saved.require(_in_time_order(observed, began, time), "its times are out of order")
    _refill_buffer(memory, observed, began)
    keep_only(memory, np.ones(count + 1, np.bool_))
    return memory


def _lengths(prefixes: Integers, longest: int) -> Integers:
    """Of the root and each n-gram; any beyond `longest` count as one more than that."""
    lengths = np.zeros(len(prefixes) + 1, np.int64)
    for _ in range(longest + 1):
        lengths[ROOT + 1 :] = lengths[prefixes] + 1
    return lengths


def _in_time_order(observed: Integers, began: Floats, time: float) -> bool:
    present = observed != ABSENT
    present[:, 0] = True
    columns = (np.append(times[used], time) for times, used in zip(began.T, present.T, strict=True))
    return all(np.all(np.diff(column) >= 0) for column in columns if len(column) > 1)


def _refill_buffer(memory: Memory, observed: Integers, began: Floats) -> None:
    """All pending observations start in the buffer; the next symbol moves each on to its true phase."""
    learned = int(memory.core["learned"][0])
    rows = np.arange(learned - len(observed), learned) % len(memory.pending)
    memory.pending["node"][rows], memory.pending["began"][rows] = observed, began
    memory.orders["buffer_cursor"] = memory.orders["stm_cursor"] = learned - len(observed)
    memory.nodes["buffer_count"] = np.bincount(observed[observed != ABSENT], minlength=len(memory.nodes))

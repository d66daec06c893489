"""The arrays that hold one PPM-Decay model.

An observation of an n-gram passes from the buffer through the short-term to the long-term phase, and
within one order it does so first in, first out. A sum of exponentials with one rate is one exponential.
So an n-gram needs only a count and a sum per phase, and each order two cursors into the observations
that are still `pending`, meaning not yet long-term.
"""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, Records
from echoic.models.context_tree import ABSENT, LINKS, ROOT
from echoic.models.noise import BATCH
from echoic.models.ppm_decay.parameters import Parameters

FIRST_NODES = 1_024
FIRST_PENDING = 64

NODE = np.dtype(
    [
        *LINKS,
        ("buffer_count", "i4"),
        ("stm_count", "i4"),
        ("ltm_count", "f8"),
        # Each observation adds the share of its phase's first weight left at the parent's `anchor` time.
        ("stm_sum", "f8"),
        ("ltm_sum", "f8"),
        ("anchor", "f8"),
    ]
)
ORDER = np.dtype(
    [
        # The last symbols of the sequence, as many as the order, and the time of the first of them.
        ("context", "i8"),
        ("began", "f8"),
        # Positions of the oldest observations still in the buffer, and not yet long-term.
        ("buffer_cursor", "i8"),
        ("stm_cursor", "i8"),
        # The part of `traces` that this order recalled, and its total weight.
        ("first_trace", "i8"),
        ("last_trace", "i8"),
        ("total", "f8"),
        # The n-gram that the coming symbol makes of this context, and its weight.
        ("match", "i8"),
        ("match_weight", "f8"),
    ]
)
OBSERVATION = np.dtype([("node", "i8"), ("began", "f8")])
TRACE = np.dtype([("symbol", "i8"), ("weight", "f8")])

_FORMATS = {int: "i8", float: "f8", bool: "?"}
CORE = np.dtype(
    [
        *((n, "u8" if n == "seed" else _FORMATS[kind]) for n, kind in Parameters.__annotations__.items()),
        ("stm_rate", "f8"),
        ("ltm_rate", "f8"),
        ("time", "f8"),
        ("size", "i8"),
        ("learned", "i8"),
        ("context_length", "i8"),
        ("evictions", "i8"),
        ("overflows", "i8"),
    ],
    align=True,
)


class Memory(NamedTuple):
    core: Records  # one record: the parameters and counters
    nodes: Records
    orders: Records
    pending: Records  # by position, in a ring whose length is a power of two, and by order
    traces: Records  # scratch: the weights recalled for one prediction
    probabilities: Floats  # scratch, by symbol: all zero between predictions
    spare: Floats  # scratch: the noise of one prediction, and then the terms of its entropy


def empty_memory(
    parameters: Parameters, alphabet_size: int, room: int = FIRST_NODES, ring: int = FIRST_PENDING
) -> Memory:
    width = parameters.order_bound + 1
    core = np.array([(*parameters, parameters.stm_rate, parameters.ltm_rate, -math.inf, 1, 0, 0, 0, 0)], CORE)
    nodes = node_array(parameters, room)
    nodes[ROOT] = (ABSENT, ABSENT, ABSENT, ABSENT, 0, 0, 0, 0, 0, 0)
    orders = np.zeros(width, ORDER)
    orders["context"][1:] = ABSENT
    pending = np.zeros((ring, width), OBSERVATION)
    return Memory(core, nodes, orders, pending, *_scratch(core[0], alphabet_size, len(nodes)))


def node_array(parameters: Parameters, room: int) -> Records:
    """With places for the root and for the n-grams of one symbol too many, which then call for a sweep."""
    return np.zeros(1 + min(room, parameters.max_contexts) + parameters.order_bound + 1, NODE)


def resized(memory: Memory, alphabet_size: int, nodes: Records) -> Memory:
    scratch = _scratch(memory.core[0], alphabet_size, len(nodes))
    return Memory(memory.core, nodes, memory.orders, memory.pending, *scratch)


def _scratch(core: np.void, alphabet_size: int, nodes: int) -> tuple[Records, Floats, Floats]:
    every_order = alphabet_size * (int(core["order_bound"]) + 1)
    spare = np.empty(every_order + BATCH if core["noise"] else alphabet_size)
    return np.empty(min(every_order, nodes), TRACE), np.zeros(alphabet_size), spare

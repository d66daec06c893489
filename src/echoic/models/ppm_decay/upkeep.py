"""Making room: dropping what has faded, growing the arrays and, at the cap, evicting the lightest.

A sweep visits every n-gram and leaves a fixed share of the room free, so its cost per symbol is constant.
"""

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats
from echoic.models.context_tree import ABSENT, compact, raise_to_heaviest_descendant
from echoic.models.ppm_decay.decay import weigh_nodes
from echoic.models.ppm_decay.memory import OBSERVATION, Memory, node_array, resized
from echoic.models.ppm_decay.parameters import Parameters

# The most of its room that memory may fill just after a sweep.
FULLEST = 0.75


def faded_weight(order_bound: int) -> float:
    """A weight adds at most itself to a probability, and each order allows smaller probabilities."""
    return 2.0 ** -(48 + 8 * order_bound)


def make_room(memory: Memory, parameters: Parameters) -> Memory:
    """Memory in which one more symbol is sure to fit."""
    core, width = memory.core[0], len(memory.orders)
    if core["size"] + width > len(memory.nodes):
        memory = _with_room_for_nodes(memory, parameters)
    ring = len(memory.pending)
    positions = np.arange(memory.orders["stm_cursor"].min(), core["learned"])
    if len(positions) >= ring:
        pending = np.zeros((2 * ring, width), OBSERVATION)
        pending[positions % (2 * ring)] = memory.pending[positions % ring]
        memory = memory._replace(pending=pending)
    return memory


def _with_room_for_nodes(memory: Memory, parameters: Parameters) -> Memory:
    core, width = memory.core[0], len(memory.orders)
    weights = np.zeros(core["size"])
    weigh_nodes(memory.core, memory.nodes, weights)
    contexts = memory.orders["context"]
    weights[contexts[contexts != ABSENT]] = np.inf
    raise_to_heaviest_descendant(memory.nodes, weights)

    keep = weights > faded_weight(parameters.order_bound)
    unfaded = int(np.count_nonzero(keep))
    cap = parameters.max_contexts
    if core["size"] - 1 > cap:
        keep &= _heaviest(weights, 1 + min(int(cap * FULLEST), cap - width))
    if not keep.all():
        keep_only(memory, keep)
    core["evictions"] += unfaded - core["size"]

    size, room = int(core["size"]), len(memory.nodes) - width - 1
    if room >= cap or size <= FULLEST * room:
        return memory
    nodes = node_array(parameters, 2 * max(room, size))
    # As bytes, because NumPy copies records a field at a time.
    nodes[:size].view(np.uint8)[:] = memory.nodes[:size].view(np.uint8)
    return resized(memory, len(memory.probabilities), nodes)


def _heaviest(weights: Floats, count: int) -> NDArray[np.bool_]:
    """Of equal weights the newest stay, so that a memory that never fades can still take in new things."""
    least = np.partition(weights, len(weights) - count)[len(weights) - count]
    chosen: NDArray[np.bool_] = weights > least
    tied = np.flatnonzero(weights == least)
    chosen[tied[len(tied) - (count - np.count_nonzero(chosen)) :]] = True
    return chosen


def keep_only(memory: Memory, keep: NDArray[np.bool_]) -> None:
    """Drop the other n-grams and all that hang on them, and renumber whatever refers to the rest."""
    # The spare last entry maps ABSENT, as an index from the end, to itself.
    moved_to = np.full(len(keep) + 1, ABSENT, np.int32)
    memory.core["size"] = compact(memory.nodes, keep, moved_to)
    memory.orders["context"] = moved_to[memory.orders["context"]]
    memory.pending["node"] = moved_to[memory.pending["node"]]

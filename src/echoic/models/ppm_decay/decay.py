"""Kernels that learn n-grams and let them fade."""

import math

import numpy as np

from echoic.compiled import Floats, Records, entry_kernel, inner_kernel
from echoic.models.context_tree import ABSENT, attach, find_child
from echoic.models.ppm_decay.memory import Memory

# A row's sums are brought up to date before a new term could exceed e to this power.
_LARGEST_EXPONENT = 30.0


@inner_kernel
def remaining(rate: float, elapsed: float) -> float:
    return math.exp(-rate * elapsed) if rate > 0 else 1.0


@inner_kernel
def buffer_exit(memory: Memory, position: int, order: int) -> float:
    core, pending = memory.core[0], memory.pending
    mask = len(pending) - 1
    exit_time: float = pending[position & mask, order]["began"] + core["buffer_length_time"]
    displacing = position + max(0, core["buffer_length_items"] - order)
    if displacing < core["learned"]:
        exit_time = min(exit_time, pending[displacing & mask, 0]["began"])
    return exit_time


@inner_kernel
def ltm_weight(core: np.void, count: float, share_left: float) -> float:
    weight: float = core["ltm_asymptote"] * count + (core["ltm_weight"] - core["ltm_asymptote"]) * share_left
    return weight


@inner_kernel
def node_weight(core: np.void, node: np.void, stm_left: float, ltm_left: float) -> float:
    """Given what remains of each phase's weight since the parent's anchor."""
    early: float = (
        core["buffer_weight"] * node["buffer_count"] + core["stm_weight"] * stm_left * node["stm_sum"]
    )
    return early + ltm_weight(core, node["ltm_count"], ltm_left * node["ltm_sum"])


@inner_kernel
def _recent_anchor(core: np.void, nodes: Records, context: int, time: float) -> float:
    """The context's anchor, first moved up to `time` if it has fallen far behind."""
    elapsed = time - nodes[context]["anchor"]
    if elapsed * max(core["stm_rate"], core["ltm_rate"]) > _LARGEST_EXPONENT:
        stm_left, ltm_left = remaining(core["stm_rate"], elapsed), remaining(core["ltm_rate"], elapsed)
        child = nodes[context]["first_child"]
        while child != ABSENT:
            nodes[child]["stm_sum"] *= stm_left
            nodes[child]["ltm_sum"] *= ltm_left
            child = nodes[child]["next_sibling"]
        nodes[context]["anchor"] = time
    anchor: float = nodes[context]["anchor"]
    return anchor


@inner_kernel
def settle(memory: Memory, time: float) -> None:
    """Move every observation into the phase that it has reached at `time`."""
    core, nodes, pending = memory.core[0], memory.nodes, memory.pending
    mask = len(pending) - 1
    overdue = core["learned"] - core["max_pending"]
    for order in range(len(memory.orders)):
        cursors = memory.orders[order]
        while cursors["buffer_cursor"] < core["learned"]:
            position = cursors["buffer_cursor"]
            index = pending[position & mask, order]["node"]
            if index != ABSENT:
                exit_time = buffer_exit(memory, position, order)
                if time < exit_time and position >= overdue:
                    break
                node = nodes[index]
                anchor = _recent_anchor(core, nodes, node["parent"], time)
                node["buffer_count"] -= 1
                node["stm_count"] += 1
                node["stm_sum"] += remaining(core["stm_rate"], anchor - min(exit_time, time))
            cursors["buffer_cursor"] += 1

        while cursors["stm_cursor"] < cursors["buffer_cursor"]:
            position = cursors["stm_cursor"]
            index = pending[position & mask, order]["node"]
            if index != ABSENT:
                exit_time = buffer_exit(memory, position, order)
                if time - exit_time < core["stm_duration"]:
                    if position >= overdue:
                        break
                    core["overflows"] += 1
                node = nodes[index]
                anchor = _recent_anchor(core, nodes, node["parent"], time)
                node["stm_count"] -= 1
                rest = node["stm_sum"] - remaining(core["stm_rate"], anchor - min(exit_time, time))
                # Subtraction leaves a rounding residue, which must not outlive the last observation.
                node["stm_sum"] = max(rest, 0.0) if node["stm_count"] else 0.0
                node["ltm_count"] += 1
                entry_time = min(exit_time + core["stm_duration"], time)
                node["ltm_sum"] += remaining(core["ltm_rate"], anchor - entry_time)
            cursors["stm_cursor"] += 1


@inner_kernel
def _add_node(memory: Memory, parent: int, symbol: int, time: float) -> int:
    core, nodes = memory.core[0], memory.nodes
    index: int = core["size"]
    core["size"] += 1
    if nodes[parent]["first_child"] == ABSENT:
        nodes[parent]["anchor"] = time
    node = nodes[index]
    node["symbol"] = symbol
    node["buffer_count"] = node["stm_count"] = 0
    node["ltm_count"] = node["stm_sum"] = node["ltm_sum"] = node["anchor"] = 0.0
    attach(nodes, index, parent)
    return index


@inner_kernel
def record(memory: Memory, symbol: int, time: float, matched: int, learning: bool) -> None:
    """Put each n-gram that ends in `symbol` into the buffer, and make it the next context.

    The lowest `matched` orders have found their n-gram already, while predicting. Without `learning`, only
    the context moves on.
    """
    core, nodes, orders = memory.core[0], memory.nodes, memory.orders
    row = core["learned"] & (len(memory.pending) - 1)
    orders[0]["began"] = time
    for order in range(len(orders) - 1, -1, -1):
        context, began = orders[order]["context"], orders[order]["began"]
        index = observed = ABSENT
        if context != ABSENT:
            index = orders[order]["match"] if order < matched else find_child(nodes, context, symbol)
            if learning and (not core["only_learn_from_buffer"] or time - began < core["buffer_length_time"]):
                if index == ABSENT:
                    index = _add_node(memory, context, symbol, time)
                nodes[index]["buffer_count"] += 1
                observed = index
        memory.pending[row, order]["node"] = observed
        memory.pending[row, order]["began"] = began
        if order < core["order_bound"]:
            orders[order + 1]["context"] = index
            orders[order + 1]["began"] = began
    core["time"] = time
    core["learned"] += 1
    core["context_length"] = min(core["context_length"] + 1, core["order_bound"])


@inner_kernel
def is_crowded(memory: Memory) -> bool:
    """Whether one more symbol might not fit. Kernels check no bounds, so the caller must make room."""
    core = memory.core[0]
    crowded: bool = core["size"] + len(memory.orders) > len(memory.nodes)
    for order in range(len(memory.orders)):
        crowded |= core["learned"] - memory.orders[order]["stm_cursor"] >= len(memory.pending)
    return crowded


@entry_kernel
def weigh_nodes(cores: Records, nodes: Records, weights: Floats) -> None:
    """The present weight of every n-gram but the root, for choosing which to evict."""
    core = cores[0]
    # The buffer may weigh less than what follows it, or nothing at all.
    yet_to_gain = max(0.0, core["stm_weight"] - core["buffer_weight"])
    for index in range(1, len(weights)):
        node = nodes[index]
        elapsed = core["time"] - nodes[node["parent"]]["anchor"]
        stm_left, ltm_left = remaining(core["stm_rate"], elapsed), remaining(core["ltm_rate"], elapsed)
        weights[index] = node_weight(core, node, stm_left, ltm_left) + yet_to_gain * node["buffer_count"]

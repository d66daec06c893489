"""Kernels that recall weights from memory and blend the orders into one distribution."""

import math
from typing import Any

import numpy as np

from echoic.compiled import Floats, Integers, entry_kernel, inner_kernel, vector_kernel
from echoic.models import noise
from echoic.models.context_tree import ABSENT
from echoic.models.ppm_decay.decay import (
    buffer_exit,
    is_crowded,
    ltm_weight,
    node_weight,
    record,
    remaining,
    settle,
)
from echoic.models.ppm_decay.memory import Memory
from echoic.models.vector_math import log2

# Keeps logarithms finite where many heavy orders together would underflow the escape probability.
_LEAST_PROBABILITY = 1e-300
# Numba compiles a kernel anew for each literal that it is given, but not for these.
_YES: Any = np.True_
_NO: Any = np.False_
_NO_SYMBOL: Any = np.int64(ABSENT)


@inner_kernel
def _top_order(memory: Memory, time: float) -> int:
    core = memory.core[0]
    top: int = core["context_length"]
    if core["only_predict_from_buffer"]:
        while top > 0 and time - memory.orders[top]["began"] > core["buffer_length_time"]:
            top -= 1
    return top


@inner_kernel
def _recall(memory: Memory, top: int, symbol: int, time: float, settled: bool) -> None:
    """List the continuations of each context, with their weights, in `traces`, and note `symbol`'s.

    Unless memory is `settled` at `time`, the pending observations are left for the caller to add.
    """
    core, nodes = memory.core[0], memory.nodes
    count = 0
    for order in range(top + 1):
        recalled = memory.orders[order]
        context = recalled["context"]
        recalled["first_trace"] = count
        total, match, match_weight = 0.0, ABSENT, 0.0
        if context != ABSENT and nodes[context]["first_child"] != ABSENT:
            elapsed = time - nodes[context]["anchor"]
            stm_left, ltm_left = remaining(core["stm_rate"], elapsed), remaining(core["ltm_rate"], elapsed)
            child = nodes[context]["first_child"]
            while child != ABSENT:
                # Unsigned, or Numba's test for a negative index would lengthen every hop.
                node, trace = nodes[np.uint32(child)], memory.traces[np.uint64(count)]
                if settled:
                    weight = node_weight(core, node, stm_left, ltm_left)
                else:
                    weight = ltm_weight(core, node["ltm_count"], ltm_left * node["ltm_sum"])
                trace["symbol"], trace["weight"] = node["symbol"], weight
                if node["symbol"] == symbol:
                    match, match_weight = child, weight
                total += weight
                count += 1
                child = node["next_sibling"]
        recalled["last_trace"] = count
        recalled["total"], recalled["match"], recalled["match_weight"] = total, match, match_weight


@inner_kernel
def _recall_pending(memory: Memory, order: int, time: float) -> None:
    """Add the pending observations one by one: slower than settling them, but it changes no memory."""
    core, recalled = memory.core[0], memory.orders[order]
    by_symbol = memory.probabilities
    for position in range(recalled["stm_cursor"], core["learned"]):
        index = memory.pending[position & (len(memory.pending) - 1), order]["node"]
        if index != ABSENT and memory.nodes[index]["parent"] == recalled["context"]:
            age = time - buffer_exit(memory, position, order)
            if position < core["learned"] - core["max_pending"]:
                age = max(age, core["stm_duration"])
            if age < 0:
                weight = core["buffer_weight"]
            elif age < core["stm_duration"]:
                weight = core["stm_weight"] * remaining(core["stm_rate"], age)
            else:
                weight = ltm_weight(core, 1.0, remaining(core["ltm_rate"], age - core["stm_duration"]))
            by_symbol[memory.nodes[index]["symbol"]] += weight
            recalled["total"] += weight
    for index in range(recalled["first_trace"], recalled["last_trace"]):
        trace = memory.traces[index]
        trace["weight"] += by_symbol[trace["symbol"]]
        by_symbol[trace["symbol"]] = 0.0


@inner_kernel
def _floor(left: float, alphabet_size: int) -> float:
    """What every symbol gets from below order 0. One such share goes to none, and is normalised away."""
    return max(left / (alphabet_size + 1), _LEAST_PROBABILITY)


@vector_kernel
def _blend(memory: Memory, top: int, noisy: bool) -> float:
    """Interpolate the orders from the top down, each sharing out what those above it left.

    Adds to `probabilities` all but the floor, which it returns. Without noise, it touches only the
    entries of recalled symbols.
    """
    core, probabilities = memory.core[0], memory.probabilities
    alphabet_size, scale = len(probabilities), core["noise"] if noisy else 0.0
    noisy_symbols = alphabet_size if scale > 0 else 0
    noise.fill_half_normal(memory.spare, (top + 1) * noisy_symbols, core["seed"], core["learned"])
    left = 1.0
    for order in range(top, -1, -1):
        recalled = memory.orders[order]
        draws = memory.spare[order * noisy_symbols :]
        drawn = 0.0
        for symbol in range(noisy_symbols):
            drawn += draws[symbol]
        total = recalled["total"] + scale * drawn
        evidence = total - alphabet_size * scale * noise.MEAN
        if evidence > 0:
            left /= evidence + 1
            share = left * (evidence / total)
            for symbol in range(noisy_symbols):
                probabilities[symbol] += share * scale * draws[symbol]
            traces = memory.traces[recalled["first_trace"] : recalled["last_trace"]]
            for index in range(len(traces)):
                probabilities[np.uint64(traces[index]["symbol"])] += share * traces[index]["weight"]
    return _floor(left, alphabet_size)


@inner_kernel
def _information(above_floor: float, floor: float) -> float:
    return max(0.0, -math.log2((above_floor + floor) / (1 - floor)))


@inner_kernel
def _noise_free_information(memory: Memory, top: int) -> float:
    """The blend for the matched symbol alone, where the evidence is simply the total weight."""
    left, above_floor = 1.0, 0.0
    for order in range(top, -1, -1):
        left /= memory.orders[order]["total"] + 1
        above_floor += left * memory.orders[order]["match_weight"]
    return _information(above_floor, _floor(left, len(memory.probabilities)))


@vector_kernel
def _take_entropy(memory: Memory, top: int, floor: float) -> float:
    """Clears `probabilities` on the way. Symbols that have only the floor are counted, not visited."""
    probabilities, terms = memory.probabilities, memory.spare
    recalled = memory.orders[top]["last_trace"]
    count = 0
    if memory.core[0]["noise"] > 0 or recalled >= len(probabilities):
        terms, count = probabilities, len(probabilities)
    else:
        for index in range(recalled):
            symbol = memory.traces[index]["symbol"]
            terms[count] = probabilities[symbol]
            count += probabilities[symbol] > 0
            probabilities[symbol] = 0.0
    scale = 1 / (1 - floor)
    entropy = -(len(probabilities) - count) * floor * scale * log2(floor * scale)
    for index in range(count):
        probability = (terms[index] + floor) * scale
        entropy -= probability * log2(probability)
        terms[index] = 0.0
    return max(0.0, entropy)


@entry_kernel
def step(
    memory: Memory, symbol: int, time: float, predicting: bool, learning: bool
) -> tuple[float, float, float, int, bool]:
    """Learn one symbol. Returns the fields of a `Prediction`, if `predicting`, and `is_crowded`."""
    information = noise_free = entropy = 0.0
    top = _top_order(memory, time)
    settle(memory, time)
    if predicting:
        _recall(memory, top, symbol, time, _YES)
        floor = _blend(memory, top, _YES)
        information = noise_free = _noise_free_information(memory, top)
        if memory.core[0]["noise"] > 0:
            information = _information(memory.probabilities[symbol], floor)
        entropy = _take_entropy(memory, top, floor)
    record(memory, symbol, time, top + 1 if predicting else 0, learning)
    return information, noise_free, entropy, top, is_crowded(memory)


@entry_kernel
def steps(
    memory: Memory,
    symbols: Integers,
    times: Floats,
    results: Floats,
    distributions: Floats,
    start: int,
    learning: bool,
) -> int:
    """Fill a column of `results` and, if it has any, a row of `distributions` for each symbol from `start`.

    Returns where to resume if crowded, or 0.
    """
    for index in range(start, len(symbols)):
        if len(distributions):
            fill_distribution(memory, times[index], distributions[index], _YES)
        information, noise_free, entropy, top, crowded = step(
            memory, symbols[index], times[index], _YES, learning
        )
        results[0, index] = information
        results[1, index] = noise_free
        results[2, index] = entropy
        results[3, index] = top
        if crowded:
            return index + 1
    return 0


@entry_kernel
def fill_distribution(memory: Memory, time: float, distribution: Floats, noisy: bool) -> None:
    top = _top_order(memory, time)
    _recall(memory, top, _NO_SYMBOL, time, _NO)
    for order in range(top + 1):
        _recall_pending(memory, order, time)
    floor = _blend(memory, top, noisy)
    for symbol in range(len(distribution)):
        distribution[symbol] = (memory.probabilities[symbol] + floor) / (1 - floor)
        memory.probabilities[symbol] = 0.0


@entry_kernel
def weigh_ngram(memory: Memory, context: int, order: int, symbol: int, time: float) -> float:
    """The weight, without noise, of `symbol` after a context of that length."""
    recalled, weight = memory.orders[order], 0.0
    present, recalled["context"] = recalled["context"], context
    _recall(memory, order, _NO_SYMBOL, time, _NO)
    _recall_pending(memory, order, time)
    for index in range(recalled["first_trace"], recalled["last_trace"]):
        if memory.traces[index]["symbol"] == symbol:
            weight = memory.traces[index]["weight"]
    recalled["context"] = present
    return weight

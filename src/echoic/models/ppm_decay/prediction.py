"""Kernels that recall weights from memory and blend the orders into one distribution."""

import math
from typing import Any

import numpy as np

from echoic.compiled import Floats, Integers
from echoic.models import noise
from echoic.models.context_tree import ABSENT, entry_kernel, inner_kernel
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

# Keeps logarithms finite where many heavy orders together would underflow the escape probability.
_LEAST_PROBABILITY = 1e-300
# Numba compiles a kernel anew for each literal True or False that it is given, but not for these.
_YES: Any = np.True_
_NO: Any = np.False_


@inner_kernel
def _top_order(memory: Memory, time: float) -> int:
    core = memory.core[0]
    top: int = core["context_length"]
    if core["only_predict_from_buffer"]:
        while top > 0 and time - memory.orders[top]["began"] > core["buffer_length_time"]:
            top -= 1
    return top


@inner_kernel
def _recall(memory: Memory, top: int, time: float, settled: bool) -> None:
    """List the continuations of each context, with their weights, in `traces`.

    Unless memory is `settled` at `time`, the pending observations are left for the caller to add.
    """
    core, nodes = memory.core[0], memory.nodes
    count = 0
    for order in range(top + 1):
        recalled = memory.orders[order]
        context = recalled["context"]
        recalled["first_trace"] = count
        total = 0.0
        if context != ABSENT and nodes[context]["first_child"] != ABSENT:
            elapsed = time - nodes[context]["anchor"]
            stm_left, ltm_left = remaining(core["stm_rate"], elapsed), remaining(core["ltm_rate"], elapsed)
            child = nodes[context]["first_child"]
            while child != ABSENT:
                node = nodes[child]
                if settled:
                    weight = node_weight(core, node, stm_left, ltm_left)
                else:
                    weight = ltm_weight(core, node["ltm_count"], ltm_left * node["ltm_sum"])
                memory.traces[count]["symbol"] = node["symbol"]
                memory.traces[count]["weight"] = weight
                total += weight
                count += 1
                child = node["next_sibling"]
        recalled["last_trace"] = count
        recalled["total"] = total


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
def _blend(memory: Memory, top: int, noise_scale: float) -> tuple[float, float]:
    """Interpolate the orders from the top down, each sharing out what those above it left.

    Returns `floor` and `scale`: a symbol's probability is (its entry in `probabilities` + floor) × scale.
    Without noise, only the entries of recalled symbols are touched.
    """
    core, probabilities, draws = memory.core[0], memory.probabilities, memory.draws
    alphabet_size = len(probabilities)
    counter = noise.start_counter(core["seed"], core["learned"])
    left = 1.0
    for order in range(top, -1, -1):
        recalled = memory.orders[order]
        total = evidence = recalled["total"]
        if noise_scale > 0:
            drawn, counter = noise.fill_half_normal(draws, counter)
            total += noise_scale * drawn
            evidence = total - alphabet_size * noise_scale * noise.MEAN
        if evidence > 0:
            left /= evidence + 1
            share = left * (evidence / total)
            for index in range(recalled["first_trace"], recalled["last_trace"]):
                trace = memory.traces[index]
                probabilities[trace["symbol"]] += share * trace["weight"]
            if noise_scale > 0:
                for symbol in range(alphabet_size):
                    probabilities[symbol] += share * noise_scale * draws[symbol]
    floor = max(left / (alphabet_size + 1), _LEAST_PROBABILITY)
    return floor, 1 / (1 - floor)


@inner_kernel
def _bits(probability: float) -> float:
    return max(0.0, -math.log2(probability))


@inner_kernel
def _take_entropy(memory: Memory, top: int, floor: float, scale: float) -> float:
    """Clears `probabilities` on the way. Symbols that have only the floor are counted, not visited."""
    probabilities = memory.probabilities
    noisy = memory.core[0]["noise"] > 0
    unvisited = len(probabilities)
    entropy = 0.0
    for index in range(len(probabilities) if noisy else memory.orders[top]["last_trace"]):
        symbol = index if noisy else memory.traces[index]["symbol"]
        if probabilities[symbol] > 0:
            probability = (probabilities[symbol] + floor) * scale
            entropy += probability * _bits(probability)
            probabilities[symbol] = 0.0
            unvisited -= 1
    return entropy + unvisited * floor * scale * _bits(floor * scale)


@entry_kernel
def step(memory: Memory, symbol: int, time: float, predicting: bool) -> tuple[float, float, float, int, bool]:
    """Learn one symbol. Returns the fields of a `Prediction`, if `predicting`, and `is_crowded`."""
    probabilities, noise_scale = memory.probabilities, memory.core[0]["noise"]
    information = noise_free = entropy = 0.0
    top = _top_order(memory, time)
    settle(memory, time)
    if predicting:
        _recall(memory, top, time, _YES)
        floor, scale = _blend(memory, top, 0.0)
        information = noise_free = _bits((probabilities[symbol] + floor) * scale)
        if noise_scale > 0:
            for index in range(len(probabilities)):
                probabilities[index] = 0.0
            floor, scale = _blend(memory, top, noise_scale)
            information = _bits((probabilities[symbol] + floor) * scale)
        entropy = _take_entropy(memory, top, floor, scale)
    record(memory, symbol, time)
    return information, noise_free, entropy, top, is_crowded(memory)


@entry_kernel
def steps(memory: Memory, symbols: Integers, times: Floats, results: Floats, start: int) -> int:
    """Fill a column of `results` per symbol from `start` on. Returns where to resume if crowded, or 0."""
    for index in range(start, len(symbols)):
        information, noise_free, entropy, top, crowded = step(memory, symbols[index], times[index], _YES)
        results[0, index] = information
        results[1, index] = noise_free
        results[2, index] = entropy
        results[3, index] = top
        if crowded:
            return index + 1
    return 0


@entry_kernel
def fill_distribution(memory: Memory, time: float, distribution: Floats) -> None:
    top = _top_order(memory, time)
    _recall(memory, top, time, _NO)
    for order in range(top + 1):
        _recall_pending(memory, order, time)
    floor, scale = _blend(memory, top, memory.core[0]["noise"])
    for symbol in range(len(distribution)):
        distribution[symbol] = (memory.probabilities[symbol] + floor) * scale
        memory.probabilities[symbol] = 0.0

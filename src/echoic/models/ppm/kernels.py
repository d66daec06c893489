"""Bunton's interpolated smoothing, as IDyOM and R's `ppm` have it."""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, Integers, Records, entry_kernel, inner_kernel
from echoic.models.context_tree import ABSENT, LINKS, ROOT, attach, find_child

NODE = np.dtype([*LINKS, ("count", "f8"), ("excluded_count", "f8")], align=True)
"""`excluded_count` is the count under update exclusion."""
CORE = np.dtype(
    [
        ("size", "i8"),
        ("escape", "i8"),
        ("shortest_deterministic", "?"),
        ("exclusion", "?"),
        ("update_exclusion", "?"),
    ],
    align=True,
)
ESCAPES = ("a", "b", "c", "d", "ax")
A, B, C, D, AX = range(5)


class Memory(NamedTuple):
    core: Records
    nodes: Records
    contexts: Integers
    """The node of the latest symbols, for each order."""
    work: Floats
    """Two rows as long as the alphabet: the distribution, and which symbols a higher order predicted."""


@inner_kernel
def _choose_order(memory: Memory) -> tuple[int, bool]:
    """The order, and whether it is a deterministic context shorter than the longest."""
    nodes, longest, deterministic = memory.nodes, -1, -1
    for order in range(len(memory.contexts) - 1, -1, -1):
        context = memory.contexts[order]
        child = ABSENT if context == ABSENT else nodes[context]["first_child"]
        if child != ABSENT:
            longest = max(longest, order)
            if nodes[child]["next_sibling"] == ABSENT:
                deterministic = order
    shortened = memory.core[0]["shortest_deterministic"] and 0 <= deterministic < longest
    return (deterministic if shortened else longest), shortened


@inner_kernel
def _blend_order(memory: Memory, context: int, field_excluded: bool, remaining: float) -> float:
    """Add one order's part of the distribution. Returns what is left for the lower ones."""
    core, nodes, distribution, excluded = memory.core[0], memory.nodes, memory.work[0], memory.work[1]
    discount = 1.0 if core["escape"] == B else 0.5 if core["escape"] == D else 0.0
    total = distinct = singletons = 0.0
    child = nodes[context]["first_child"]
    while child != ABSENT:
        count = nodes[child]["excluded_count"] if field_excluded else nodes[child]["count"]
        distinct, singletons = distinct + (count > 0), singletons + (count == 1)
        total += 0.0 if excluded[nodes[child]["symbol"]] else max(count - discount, 0.0)
        child = nodes[child]["next_sibling"]
    escape = (
        1.0
        if core["escape"] == A
        else singletons + 1
        if core["escape"] == AX
        else distinct * (1 - discount % 1)
    )
    child = nodes[context]["first_child"]
    while child != ABSENT:
        count = nodes[child]["excluded_count"] if field_excluded else nodes[child]["count"]
        if total > 0:
            distribution[nodes[child]["symbol"]] += remaining * max(count - discount, 0.0) / (total + escape)
        if core["exclusion"] and count > 0:
            excluded[nodes[child]["symbol"]] = 1.0
        child = nodes[child]["next_sibling"]
    return remaining * escape / (total + escape) if total > 0 else remaining


@entry_kernel
def predict(memory: Memory) -> int:
    """Leave the distribution in the first row of `work`. Returns the order."""
    memory.work[:] = 0.0
    top, shortened = _choose_order(memory)
    remaining, distribution = 1.0, memory.work[0]
    for order in range(top, -1, -1):
        if memory.contexts[order] != ABSENT:
            field_excluded = memory.core[0]["update_exclusion"] and not (shortened and order == top)
            remaining = _blend_order(memory, memory.contexts[order], field_excluded, remaining)
    unseen, child = len(distribution), memory.nodes[ROOT]["first_child"]
    while child != ABSENT:
        unseen, child = unseen - 1, memory.nodes[child]["next_sibling"]
    floor = max(remaining / (unseen + 1), 1e-300)
    total = distribution.sum() + floor * len(distribution)
    for symbol in range(len(distribution)):
        distribution[symbol] = (distribution[symbol] + floor) / total
    return top


@inner_kernel
def _record(memory: Memory, symbol: int, learning: bool) -> None:
    core, nodes, contexts, longer_was_known = memory.core[0], memory.nodes, memory.contexts, False
    for order in range(len(contexts) - 1, -1, -1):
        index = ABSENT if contexts[order] == ABSENT else find_child(nodes, contexts[order], symbol)
        if learning and contexts[order] != ABSENT:
            was_known = index != ABSENT
            if not was_known:
                index, core["size"] = core["size"], core["size"] + 1
                nodes[index]["symbol"] = symbol
                nodes[index]["count"] = 0.0
                nodes[index]["excluded_count"] = 0.0
                attach(nodes, index, contexts[order])
            nodes[index]["count"] += 1
            nodes[index]["excluded_count"] += not longer_was_known
            longer_was_known = was_known
        if order + 1 < len(contexts):
            contexts[order + 1] = index


@entry_kernel
def steps(
    memory: Memory, symbols: Integers, results: Floats, distributions: Floats, start: int, learning: bool
) -> int:
    """Fill a column of `results` and, if it has any, a row of `distributions`. Stops when room is needed."""
    distribution = memory.work[0]
    for index in range(start, len(symbols)):
        if memory.core[0]["size"] + len(memory.contexts) > len(memory.nodes):
            return index
        results[3, index] = predict(memory)
        results[0, index] = results[1, index] = -math.log2(distribution[symbols[index]])
        entropy = last = logarithm = 0.0
        for symbol in range(len(distribution)):
            if distribution[symbol] != last:  # Most of a large alphabet has one probability.
                last, logarithm = distribution[symbol], math.log2(distribution[symbol])
            entropy -= last * logarithm
            if len(distributions):
                distributions[index, symbol] = last
        results[2, index] = entropy
        _record(memory, symbols[index], learning)
    return len(symbols)

"""A tree of n-grams in one flat array: the children of a context are the symbols that followed it.

A model adds its own fields to `LINKS`. Only n-grams that occurred take room, so rows are sparse. A
node always lies after its parent, which lets one pass in either direction carry values down or up.
"""

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, Integers, Records, entry_kernel, inner_kernel

ROOT = 0
ABSENT = -1
LINKS = [("parent", "i4"), ("symbol", "i4"), ("first_child", "i4"), ("next_sibling", "i4")]


@inner_kernel
def find_child(nodes: Records, parent: int, symbol: int) -> int:
    child: int = nodes[parent]["first_child"]
    while child != ABSENT and nodes[child]["symbol"] != symbol:
        child = nodes[child]["next_sibling"]
    return child


@entry_kernel
def find_ngram(nodes: Records, symbols: Integers) -> int:
    node = ROOT
    for symbol in symbols:
        node = ABSENT if node == ABSENT else find_child(nodes, node, symbol)
    return node


@inner_kernel
def attach(nodes: Records, index: int, parent: int) -> None:
    """Make the node at `index` a childless child of `parent`."""
    node = nodes[index]
    node["parent"] = parent
    node["first_child"] = ABSENT
    node["next_sibling"] = nodes[parent]["first_child"]
    nodes[parent]["first_child"] = index


@entry_kernel
def raise_to_heaviest_descendant(nodes: Records, weights: Floats) -> None:
    """So that no context counts as lighter than an n-gram that hangs on it."""
    for index in range(len(weights) - 1, ROOT, -1):
        parent = nodes[index]["parent"]
        weights[parent] = max(weights[parent], weights[index])


@entry_kernel
def compact(nodes: Records, keep: NDArray[np.bool_], moved_to: NDArray[np.int32]) -> int:
    """Close up the kept nodes whose parents are kept, and link them afresh from `parent` alone.

    Fills `moved_to` with each node's new index or ABSENT, and returns how many remain with the root.
    """
    nodes[ROOT]["first_child"] = ABSENT
    moved_to[ROOT] = ROOT
    size = 1
    for index in range(1, len(keep)):
        parent = moved_to[nodes[index]["parent"]]
        if keep[index] and parent != ABSENT:
            nodes[size] = nodes[index]
            attach(nodes, size, int(parent))
            moved_to[index] = size
            size += 1
        else:
            moved_to[index] = ABSENT
    return size

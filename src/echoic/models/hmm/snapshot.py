"""What the online HMM has learned, as plain arrays that hold only its living states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echoic.checks import SavedArrays
from echoic.compiled import Floats, Integers
from echoic.models.hmm.learning import RECENT, Memory

FORMAT = 1
LARGEST = 1e30

Snapshot = dict[str, NDArray[Any]]


def take_snapshot(memory: Memory, names: Sequence[str], whitening: Floats) -> Snapshot:
    """Means and scatters are of whitened vectors. The chain's last row and column are not a state."""
    alive = int(np.count_nonzero(memory.weights))  # Slots fill from the first, and are never left empty.
    chain = [*range(alive), -1]
    by_state = ("weights", "means", "scatters", "usage", "recent", "heard", "fitted")
    return {
        "format": np.array(FORMAT),
        "whitening": whitening.copy(),
        "names": np.array(names[:alive], np.str_),
        "counts": memory.counts[np.ix_(chain, chain)],
        "belief": memory.belief[chain],
    } | {name: getattr(memory, name)[:alive].copy() for name in by_state}


def from_snapshot(state: Mapping[str, Any], dimensions: int, slots: int) -> tuple[Memory, list[str], Floats]:
    saved = SavedArrays(state, "HMM", FORMAT)
    whitening = saved.floats("whitening", (dimensions, dimensions), -LARGEST, LARGEST)
    names = saved.texts("names", (None,))
    alive = len(names)
    fitted = saved.floats("fitted", (alive,), 0, 1)
    saved.require(alive <= slots and fitted.sum() < slots, f"its {alive} states need a higher hmm.max_states")
    memory, chain = Memory.empty(slots, dimensions), [*range(alive), -1]
    memory.fitted[:alive] = fitted
    memory.weights[:alive] = saved.floats("weights", (alive,), 1, LARGEST)
    memory.means[:alive] = saved.floats("means", (alive, dimensions), -LARGEST, LARGEST)
    memory.scatters[:alive] = saved.floats("scatters", (alive, dimensions, dimensions), -LARGEST, LARGEST)
    memory.usage[:alive] = saved.floats("usage", (alive,), 0, LARGEST)
    memory.recent[:alive] = saved.floats("recent", (alive, RECENT, dimensions), -LARGEST, LARGEST)
    memory.heard[:alive] = saved.floats("heard", (alive,), 0, 2**53)
    memory.counts[np.ix_(chain, chain)] = saved.floats("counts", (alive + 1, alive + 1), 0, LARGEST)
    memory.belief[chain] = saved.floats("belief", (alive + 1,), 0, 1.001)
    scatters = memory.scatters[:alive]
    sound = np.all(np.linalg.eigvalsh(scatters) >= -1e-9 * (1 + scatters.max(initial=0)))
    saved.require(sound and abs(memory.belief.sum() - 1) < 1e-4, "its arrays contradict each other")
    return memory, names, whitening


def snapshot_of_examples(
    vectors: Floats,
    states: Integers,
    previous: Integers,
    names: Sequence[str],
    whitening: Floats,
    most_weight: float,
) -> Snapshot:
    """As if the HMM had heard these sounds in these states, each after `previous` (-1 starts a bout)."""
    memory = Memory.empty(len(names), vectors.shape[1])
    for state in range(len(names)):
        own = vectors[states == state] @ whitening.T
        centred = own - own.mean(axis=0)
        memory.usage[state], memory.weights[state] = len(own), min(len(own), most_weight)
        memory.means[state] = own.mean(axis=0)
        memory.scatters[state] = centred.T @ centred * memory.weights[state] / len(own)
        memory.heard[state] = kept = min(len(own), RECENT)
        memory.recent[state, :kept] = own[np.linspace(0, len(own) - 1, kept).astype(int)]
    memory.fitted[:] = 1.0
    np.add.at(memory.counts, (previous, states), 1.0)
    return take_snapshot(memory, names, whitening)

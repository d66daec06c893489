"""Chooses the order and the number of states by the lower bound."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from echoic.checks import check_integer
from echoic.errors import SettingsError
from echoic.models.hmm.variational.model import Data, Sequences, VariationalHMM


def compare_hmms(
    sequences: Sequences | Data,
    states: Iterable[int],
    orders: Iterable[int] = (0, 1, 2),
    *,
    restarts: int = 4,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> list[VariationalHMM]:
    """The best restart for each order and size, the highest bound first. Restarts run on all cores."""
    check_integer("restarts", restarts, 1, 10_000)
    data = Data.of(sequences)
    plan = list(product(orders, states, range(restarts)))
    if not plan:
        raise SettingsError("give at least one order and one number of states")
    models = [VariationalHMM(size, order, seed=seed * restarts + restart) for order, size, restart in plan]
    best: dict[tuple[int, int], VariationalHMM] = {}
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for done, model in enumerate(pool.map(lambda model: model.fit(data), models), 1):
            kind = model.order, model.states
            best[kind] = max(best.get(kind, model), model, key=lambda fit: fit.lower_bound)
            if progress:
                progress(done / len(models))
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(best.values(), key=lambda fit: -fit.lower_bound)


def select_hmm(
    sequences: Sequences,
    states: Iterable[int],
    orders: Iterable[int] = (0, 1, 2),
    *,
    restarts: int = 4,
    seed: int = 0,
) -> VariationalHMM:
    """The model with the highest bound."""
    return compare_hmms(sequences, states, orders, restarts=restarts, seed=seed)[0]

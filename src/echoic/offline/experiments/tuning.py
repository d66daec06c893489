"""Fits the decay kernel's parameters to a corpus, or to listeners."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.errors import InputError, SettingsError
from echoic.formats.table import read_columns
from echoic.offline.experiments.trials import Table, Trials, run_trials
from echoic.stream.pipeline.predictor import make_model

RANGES = {
    "ltm_half_life": (1e-2, 1e7),
    "stm_duration": (1e-3, 1e4),
    "buffer_length_time": (1e-2, 1e4),
    "ltm_asymptote": (1e-12, 1.0),
    "ltm_weight": (1e-3, 10.0),
    "stm_weight": (1e-3, 10.0),
    "buffer_weight": (1e-3, 10.0),
    "noise": (1e-3, 3.0),
}
STARTS = 4
LONGEST_LAG = 49

Objective = Callable[[Settings], float]


class Tuned(NamedTuple):
    parameters: dict[str, float]
    loss: float
    starting_loss: float


def cross_entropies(trials: Trials, settings: Settings, *, no_repeats: bool = False) -> Floats:
    """Bits a symbol in each piece, for one model that hears them all in order.

    With `no_repeats`, the previous symbol is ruled out, as for the chords in the paper.
    """
    model = make_model(settings.ppm, settings.seed, max(settings.ppm.alphabet_size, len(trials.labels)))
    results = []
    for symbols, times in zip(trials.symbols, trials.on_one_clock(settings.sequence.bout_gap), strict=True):
        heard = model.model_sequence(symbols, times, distribution=no_repeats)
        bits = heard.information_content
        if heard.distribution is not None:
            if np.any(symbols[1:] == symbols[:-1]):
                raise InputError("a symbol follows itself, which no_repeats rules out")
            bits[1:] += np.log2(
                np.maximum(1 - heard.distribution[np.arange(1, len(bits)), symbols[:-1]], 1e-300)
            )
        results.append(bits.mean())
    return np.array(results)


def corpus_loss(table: Table, *, no_repeats: bool = False) -> Objective:
    """The mean of the pieces' cross-entropies."""
    trials = Trials.of(table)
    return lambda settings: float(cross_entropies(trials, settings, no_repeats=no_repeats).mean())


def lag_loss(table: Table, behaviour: str | Path | Mapping[str, Any]) -> Objective:
    """The root mean square, over conditions, of the model's mean lag less the listeners'.

    `behaviour` has a row per trial: `trial`, `condition`, the position that a lag counts `from`, and `lag`.
    """
    trials = Trials.of(table)
    rows = (
        read_columns(Path(behaviour), ("trial", "condition"), ("from", "lag"))
        if isinstance(behaviour, str | Path)
        else behaviour
    )
    places = {str(name): place for place, name in enumerate(trials.names)}
    conditions: defaultdict[Any, list[tuple[int, float, float]]] = defaultdict(list)
    for trial, condition, start, lag in zip(
        *(rows[name] for name in ("trial", "condition", "from", "lag")), strict=True
    ):
        if str(trial) not in places:
            raise InputError(f"the lags name a trial {trial} that the table of sounds does not have")
        conditions[condition].append((places[str(trial)], start, lag))
    if not conditions:
        raise InputError("there are no lags to fit")

    def loss(settings: Settings) -> float:
        detections, errors = np.array([detection for _, detection, _ in run_trials(trials, settings)]), []
        for members in conditions.values():
            chosen, starts, theirs = np.array(members).T
            lags = detections[chosen.astype(int)] - starts
            counted = (lags >= 1) & (lags <= LONGEST_LAG)
            # As in the paper, misses are left out; but a model must not win by missing most trials.
            errors.append(lags[counted].mean() - theirs.mean() if counted.mean() > 0.5 else LONGEST_LAG)
        return float(np.sqrt(np.mean(np.square(errors))))

    return loss


def tune(
    objective: Objective,
    settings: Settings,
    free: Sequence[str],
    progress: Callable[[float], None] = lambda share: None,
) -> Tuned:
    """Nelder-Mead in log space, from the settings and from the best of a coarse survey, on all cores."""
    if not free or not settings.ppm.decay or set(free) - RANGES.keys():
        raise SettingsError(f"choose the decay model's parameters to fit from {', '.join(RANGES)}")
    low, high = np.log([RANGES[name] for name in free]).T

    def parameters(point: Floats) -> dict[str, float]:
        return dict(zip(free, np.exp(point).tolist(), strict=True))

    def loss(point: Floats) -> float:
        try:
            return objective(
                settings.model_copy(update={"ppm": settings.ppm.model_copy(update=parameters(point))})
            )
        except SettingsError:  # Weights must fall from one phase to the next.
            return 1e9

    def descend(point: Floats) -> Any:
        simplex = [point, *(point + np.where(point + 1 < high, 1, -1) * np.eye(len(free)))]
        options = {
            "initial_simplex": np.array(simplex),
            "xatol": 1e-4,
            "fatol": 1e-10,
            "maxfev": 80 * len(free),
        }
        return minimize(
            loss, point, method="Nelder-Mead", bounds=list(zip(low, high, strict=True)), options=options
        )  # type: ignore[call-overload]

    starting_loss = objective(settings)
    given = np.clip(np.log([max(getattr(settings.ppm, name), 1e-300) for name in free]), low, high)
    survey = qmc.scale(
        qmc.Sobol(len(free), seed=settings.seed).random_base2(min(3 + len(free), 7)), low, high
    )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = []
        for result in pool.map(
            descend, [given, *survey[np.argsort(list(pool.map(loss, survey)))[: STARTS - 1]]]
        ):
            results.append(result)
            progress(len(results) / STARTS)
    best = min(results, key=lambda result: result.fun)
    return Tuned(parameters(best.x), float(best.fun), starting_loss)

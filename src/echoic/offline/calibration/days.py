"""Days of song made from a user's own bouts, and slow changes to plant in them."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from echoic.detectors.regime.detector import DAY
from echoic.detectors.regime.observations import PITCH_SHIFT, Observation
from echoic.offline.calibration.scenarios import (
    SHORTEST_PAUSE,
    Edit,
    Planter,
    Take,
    placed,
    stretched,
    unchanged,
)

SOUNDS_A_DAY, DAILY_VARIATION = 5000, 1 / 3
DAYLIGHT = 14 / 24
BRANCH_BOUTS = 750


class Course(NamedTuple):
    """How a change goes. Its functions take the days since it began, which are 0 until then."""

    steady_days: int
    horizon: float
    """In days."""
    edit: Callable[[float], Edit] = lambda days: unchanged
    amount: float = 1.0
    """The share of its usual song that the bird still sings."""


def live_through(takes: Sequence[Take], course: Course, rng: np.random.Generator) -> Iterator[Observation]:
    """Each day begins at dawn, when the bird sings most."""
    bouts, free = SOUNDS_A_DAY / fmean(map(len, takes)), 0.0
    for day in range(course.steady_days + int(np.ceil(course.horizon))):
        share = rng.uniform(1 - DAILY_VARIATION, 1 + DAILY_VARIATION)
        share *= course.amount if day >= course.steady_days else 1
        for moment in np.sort(day + DAYLIGHT * rng.beta(1, 1.6, rng.poisson(bouts * share))).tolist():
            take = course.edit(max(0.0, moment - course.steady_days))(takes[int(rng.integers(len(takes)))])
            for sound in placed(take, max(moment * DAY, free)):
                yield sound
                free = sound.time + sound.duration + SHORTEST_PAUSE


def _raised(shift: float) -> Edit:
    return lambda take: [
        sound._replace(values={**sound.values, PITCH_SHIFT: sound.values[PITCH_SHIFT] + shift})
        if PITCH_SHIFT in sound.values
        else sound
        for sound in take
    ]


def _branch(planter: Planter) -> Course:
    split, days = planter.splitter(), BRANCH_BOUTS * fmean(map(len, planter.takes)) / SOUNDS_A_DAY
    return Course(1, days, lambda day: split(0.15 + 0.4 * min(1.0, day / days)))


PITCH_DRIFT = "pitch drifts by 0.5% a day"
SLOW_CHANGES: dict[str, Callable[[Planter], Course]] = {
    PITCH_DRIFT: lambda _: Course(1, 10, lambda day: _raised(0.005 * day)),
    "tempo drifts by 1% a day": lambda _: Course(1, 10, lambda day: stretched(1.01**day)),
    f"a branch drifts from 0.15 to 0.55 over {BRANCH_BOUTS} bouts": _branch,
    "song falls to a fifth": lambda _: Course(3, 3, amount=0.2),
}

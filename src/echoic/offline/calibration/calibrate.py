"""What to expect of the change detector, from a user's own baseline recordings."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from echoic.config.change import ChangeSettings
from echoic.config.settings import Settings
from echoic.detectors.regime.detector import RegimeDetector
from echoic.detectors.regime.observations import Observation, observation_of
from echoic.errors import InputError, SettingsError
from echoic.events import Bout, Surprise
from echoic.formats.files import Paths
from echoic.offline.analyse import OnError, analyse
from echoic.offline.calibration.scenarios import CHANGES, Planter, Take, draw

FEWEST_BOUTS, MOST_SOUNDS = 10, 200_000
BASELINE, HORIZON = 5000, 6000
"""Sounds before each planted change, and how many after it the detector is given."""
FRESH_START = 20_000
"""The unchanging streams are this long, so that the time just after a start is well represented."""

_held: tuple[list[Take], Settings]


def calibrate(
    paths: Paths,
    settings: Settings,
    *,
    sounds: int = 200_000,
    runs: int = 20,
    progress: Callable[[str, float], None] = lambda stage, share: None,
    on_error: OnError | None = None,
) -> dict[str, Any]:
    """Draws the bouts at random: `sounds` of them unchanged, and `runs` times with each kind of change."""
    if settings.change.method != "pooled":
        raise SettingsError("calibration is for change.method = pooled; the paper's test keeps its own ARL0")
    takes = bouts_of(paths, settings, on_error)
    if len(takes) < FEWEST_BOUTS:
        raise InputError(
            f"calibration needs at least {FEWEST_BOUTS} bouts, and the baseline has {len(takes)}"
        )
    lengths = [min(FRESH_START, sounds - start) for start in range(0, sounds, FRESH_START)]
    heard, alarms, delays = 0, Counter[str](), {}
    with ProcessPoolExecutor(initializer=_hold, initargs=(takes, settings)) as pool:
        for length, signals in pool.map(_unchanging, lengths, range(len(lengths))):
            heard += length
            alarms.update(signals)
            progress("False alarms", min(1.0, heard / sounds))
        for done, name in enumerate(CHANGES, 1):
            delays[name] = summarise_delays(list(pool.map(_delay, [name] * runs, range(runs))))
            progress("Delays", done / len(CHANGES))
    return {
        "baseline": {"bouts": len(takes), "sounds": sum(map(len, takes))},
        "false_alarms": {
            "sounds": heard,
            "alarms": alarms.total(),
            "by_signal": dict(alarms),
            "per_10000_sounds": 1e4 * alarms.total() / heard,
            "per_10000_sounds_at_most": 1e4 * float(gammaincinv(alarms.total() + 1, 0.95)) / heard,
        },
        "delays_in_sounds": delays,
    }


def _hold(takes: list[Take], settings: Settings) -> None:
    """Each worker is sent the baseline once."""
    global _held
    _held = takes, settings


def _unchanging(length: int, run: int) -> tuple[int, list[str]]:
    takes, settings = _held
    stream = list(draw(takes, length, np.random.default_rng([settings.seed, 0, run])))
    return len(stream), [signal for _, signal in _alarms(stream, settings.change)]


def _delay(change: str, run: int) -> float:
    takes, settings = _held
    rng = np.random.default_rng([settings.seed, 1, run])
    before, after = CHANGES[change](Planter(takes, rng))
    baseline = list(draw(takes, BASELINE, rng, before))
    changed = draw(takes, HORIZON, rng, after, baseline[-1].time if baseline else 0.0)
    delays = (number - len(baseline) for number, _ in _alarms(chain(baseline, changed), settings.change))
    return next((delay for delay in delays if delay > 0), math.inf)


def summarise_delays(delays: Sequence[float]) -> dict[str, float | None]:
    """A miss is an infinite delay."""
    median, slow = np.quantile(delays, (0.5, 0.9), method="inverted_cdf").tolist()
    return {
        "found": float(np.mean(np.isfinite(delays))),
        "median": median if math.isfinite(median) else None,
        "nine_in_ten": slow if math.isfinite(slow) else None,
    }


def bouts_of(paths: Paths, settings: Settings, on_error: OnError | None = None) -> list[Take]:
    bouts: list[list[Observation]] = [[]]
    count = 0
    for event in analyse(paths, settings, continuous=True, on_error=on_error):
        if isinstance(event, Surprise) and event.ppm:
            bouts[-1].append(observation_of(event, bouts[-1][-1].label if bouts[-1] else None, event.onset))
            count += 1
        elif isinstance(event, Bout):
            if count >= MOST_SOUNDS:
                break
            bouts.append([])
    return [bout for bout in bouts if bout]


def _alarms(stream: Iterable[Observation], settings: ChangeSettings) -> Iterator[tuple[int, str]]:
    """Each alarm's count of sounds so far, and its signal."""
    detector = RegimeDetector(settings)
    for number, observation in enumerate(stream, 1):
        if change := detector.update(observation):
            yield number, change.signal

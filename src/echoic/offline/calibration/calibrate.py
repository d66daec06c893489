"""What to expect of the change detector, from a user's own baseline recordings."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv

from echoic.config.settings import Settings
from echoic.detectors.regime.detector import DAY, RegimeDetector
from echoic.detectors.regime.observations import PITCH_SHIFT, Observation
from echoic.detectors.regime.snapshot import placeholder
from echoic.detectors.regime.song.gate import SongGate
from echoic.detectors.regime.song.yardsticks import PitchYardstick
from echoic.errors import InputError, SettingsError
from echoic.events import NOISE
from echoic.formats.files import Paths, recordings
from echoic.offline.analyse import Analyser, OnError
from echoic.offline.calibration.days import PITCH_DRIFT, SLOW_CHANGES, live_through
from echoic.offline.calibration.scenarios import CHANGES, Planter, Take, draw
from echoic.stream.pipeline.fitted import FittedModel, load_model
from echoic.stream.pipeline.watch import regime_detector
from echoic.stream.segment.registry import kind_of

FEWEST_BOUTS, MOST_SOUNDS = 10, 200_000
BASELINE, HORIZON = 5000, 6000
"""Sounds before each planted change, and how many after it the detector is given."""
FRESH_START = 20_000
"""The unchanging streams are this long, so that the time just after a start is well represented."""

SLOW_SHARE = 0.25
"""Slow changes take days of song each, so they get this share of the runs."""

_held: tuple[list[Take], list[Take], Settings]


class Alarm(NamedTuple):
    sounds: int
    """How many had been heard."""
    time: float
    signal: str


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
    heard, alarms, delays, days = 0, Counter[str](), {}, {}
    has_pitch = any(take[0].spectrum is not None for take in takes)
    slow = [name for name in SLOW_CHANGES if kind_of(settings).is_song and (has_pitch or name != PITCH_DRIFT)]
    with ProcessPoolExecutor(initializer=_hold, initargs=(takes, settings)) as pool:
        for length, signals in pool.map(_unchanging, lengths, range(len(lengths))):
            heard += length
            alarms.update(signals)
            progress("False alarms", min(1.0, heard / sounds))
        for done, name in enumerate(CHANGES, 1):
            delays[name] = summarise_delays(list(pool.map(_delay, [name] * runs, range(runs))))
            progress("Delays", done / len(CHANGES))
        for done, name in enumerate(slow, 1):
            trials = range(math.ceil(SLOW_SHARE * runs))
            days[name] = summarise_delays(list(pool.map(_delay_in_days, [name] * len(trials), trials)))
            progress("Slow changes", done / len(slow))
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
        "delays_in_days": days,
    }


def _hold(takes: list[Take], settings: Settings) -> None:
    """Each worker is sent the baseline once."""
    global _held
    _held = takes, _as_labels(takes), settings


def _unchanging(length: int, run: int) -> tuple[int, list[str]]:
    takes, _, settings = _held
    stream = list(draw(takes, length, np.random.default_rng([settings.seed, 0, run])))
    model = load_model(settings.model) if settings.model else None
    detector = regime_detector(settings, model if isinstance(model, FittedModel) else None)
    return len(stream), [alarm.signal for alarm in _alarms(stream, detector)]


def _delay(change: str, run: int) -> float:
    _, takes, settings = _held
    rng = np.random.default_rng([settings.seed, 1, run])
    before, after = CHANGES[change](Planter(takes, rng))
    baseline = list(draw(takes, BASELINE, rng, before))
    changed = draw(takes, HORIZON, rng, after, baseline[-1].time if baseline else 0.0)
    alarms = _alarms(chain(baseline, changed), regime_detector(settings, None))
    return next((alarm.sounds - len(baseline) for alarm in alarms if alarm.sounds > len(baseline)), math.inf)


def _delay_in_days(change: str, run: int) -> float:
    _, takes, settings = _held
    rng = np.random.default_rng([settings.seed, 2, run])
    course = SLOW_CHANGES[change](Planter(takes, rng))
    alarms = _alarms(live_through(takes, course, rng), regime_detector(settings, None))
    days = (alarm.time / DAY - course.steady_days for alarm in alarms)
    return next((round(delay, 2) for delay in days if 0 < delay <= course.horizon), math.inf)


def summarise_delays(delays: Sequence[float]) -> dict[str, float | None]:
    """A miss is an infinite delay."""
    median, slow = np.quantile(delays, (0.5, 0.9), method="inverted_cdf").tolist()
    return {
        "found": float(np.mean(np.isfinite(delays))),
        "median": median if math.isfinite(median) else None,
        "nine_in_ten": slow if math.isfinite(slow) else None,
    }


def bouts_of(paths: Paths, settings: Settings, on_error: OnError | None = None) -> list[Take]:
    """As the detector is given them. Calls are left out."""
    heard: list[Observation] = []
    analyser = Analyser(settings, continuous=True, observer=heard.append)
    for _ in (
        batch
        for path in recordings(paths, settings.input, by_time=True)
        for batch in analyser.batches(path, on_error)
    ):
        if len(heard) >= MOST_SOUNDS:
            break
    if kind_of(settings).is_song:
        gate = SongGate(settings.sequence.song_gap)
        heard = [passed for sound in heard for passed in gate.passed(sound)]
    starts = [place for place, sound in enumerate(heard) if sound.previous is None]
    return [heard[start:end] for start, end in pairwise([*starts, len(heard)])]


def _as_labels(takes: list[Take]) -> list[Take]:
    """Changes are planted in labels and measures, so the sound itself must not say otherwise."""
    pitch = PitchYardstick()

    def measured(sound: Observation) -> Observation:
        shift = None if sound.spectrum is None else pitch.shift(sound.label, sound.spectrum)
        values = sound.values if shift is None else {**sound.values, PITCH_SHIFT: shift}
        return sound._replace(values=values, vector=None, spectrum=None)

    for _ in range(2):  # The yardstick takes its first renditions to learn.
        labelled = [[measured(sound) for sound in take if sound.label != NOISE] for take in takes]
    return [[take[0]._replace(previous=None), *take[1:]] for take in labelled if take]


def _alarms(stream: Iterable[Observation], detector: RegimeDetector) -> Iterator[Alarm]:
    for number, observation in enumerate(stream, 1):
        while (due := detector.due) < observation.time:
            if change := detector.tick(placeholder(due)):
                yield Alarm(number - 1, due, change.signal)
        if change := detector.update(observation):
            yield Alarm(number, observation.time, change.signal)

"""The detector for long streams: several signals under one budget of false alarms."""

from collections.abc import Iterator
from statistics import fmean

from echoic.config.change import ChangeSettings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.explain import moved_labels, moved_transitions
from echoic.detectors.regime.history import History
from echoic.detectors.regime.level import LevelWatch
from echoic.detectors.regime.observations import OF_ORDER, TRANSITIONS, Finding, Observation, RegimeChange
from echoic.detectors.regime.signals import Signals
from echoic.detectors.regime.transitions import TransitionWatch
from echoic.events import NOISE

UNWATCHED_SHARE = 0.3
"""The part of the warm-up in which the references are too young for their signals to be of use."""


class PooledDetector:
    """After a change it learns the new regime from nothing, so one change gives one report."""

    def __init__(self, settings: ChangeSettings) -> None:
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        self._signals = Signals(self._settings)
        self._levels = {
            name: LevelWatch(*sizes, self._settings.shortest)
            for name, sizes in self._signals.smallest.items()
        }
        self._transitions = (
            TransitionWatch(self._settings.transitions) if self._settings.transitions else None
        )
        self._history = History(list(self._levels))
        self._count = 0

    @property
    def warming_up(self) -> bool:
        return self._count < self._settings.warm_up

    @property
    def tests(self) -> list[MannWhitney]:
        return [level.test for level in self._levels.values()]

    def history(self) -> Iterator[Observation]:
        return (sound for sound, _ in self._history.unpacked())

    def update(self, observation: Observation, budget: float) -> RegimeChange | None:
        """`budget` is the number of observations between false alarms, for all signals together."""
        number, self._count = self._count, self._count + 1
        readings = self._signals.read(number, observation)
        self._history.append(observation, readings)
        share = budget * (len(self._levels) + bool(self._transitions))
        findings = {}
        if number >= UNWATCHED_SHARE * self._settings.warm_up:
            for name, reading in readings.items():
                if finding := self._levels[name].update(number, reading.watched, share):
                    findings[name] = finding
        if self._transitions and (finding := self._transitions.update(number, observation, share)):
            findings[TRANSITIONS] = finding
        if not findings or self.warming_up:
            return None
        change = self._explain(*next(iter(findings.items())))
        self.reset()
        return change

    def _explain(self, signal: str, finding: Finding) -> RegimeChange:
        history = list(self._history.unpacked())
        split = max(1, len(history) - (self._count - finding.start))
        sides = history[:split], history[split:]
        shown = [[(sound.label, read[signal]) for sound, read in side if signal in read] for side in sides]
        if signal in OF_ORDER:
            moved = moved_transitions(
                *([sound for sound, _ in side if sound.label != NOISE] for side in sides)
            )
        else:
            moved = moved_labels(*shown)
        if signal == TRANSITIONS and self._transitions:
            before, after = self._transitions.shares
        else:
            before, after = (fmean([value for _, value in side] or [0.0]) for side in shown)
        return RegimeChange(sides[1][0][0], signal, finding, before, after, moved)

"""The detector for long streams: several signals under one budget of false alarms."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from echoic.config.change import ChangeSettings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.explain import moved_labels, moved_transitions
from echoic.detectors.regime.history import History
from echoic.detectors.regime.level import LevelWatch
from echoic.detectors.regime.observations import (
    ACOUSTIC,
    OF_ORDER,
    PITCH_SHIFT,
    SEQUENCE,
    TEMPO,
    TRANSITIONS,
    Demand,
    Finding,
    Observation,
    RegimeChange,
)
from echoic.detectors.regime.room import OF_ROOM, REMEMBERED, as_room_change
from echoic.detectors.regime.signals import Signals
from echoic.detectors.regime.syntax import SyntaxWatch
from echoic.detectors.regime.transitions import TransitionWatch

UNWATCHED_SHARE = 0.3
"""The part of the warm-up in which the references are too young for their signals to be of use."""
STEADY_IN_SONG = (TEMPO, PITCH_SHIFT)
MUSIC_CAUTION = 4
SHORTEST_HEARD, HEARD_CAUTION = 128, 16
"""Unlike a table, sound is misheard a bout at a time: from a far perch, or over a neighbour."""


class PooledDetector:
    """After a change it learns the new regime from nothing, so one change gives one report."""

    def __init__(self, settings: ChangeSettings, *, is_song: bool = False) -> None:
        self._settings, self._is_song = settings, is_song
        self.reset()

    def reset(self) -> None:
        settings = self._settings
        self._signals = Signals(settings, is_song=self._is_song)
        self._levels = {
            name: LevelWatch(*sizes, is_steady=self._is_song and name in STEADY_IN_SONG)
            for name, sizes in self._signals.smallest.items()
        }
        # Where a change must outlast a tune, new transitions come with every tune.
        self._syntax = SyntaxWatch() if settings.sequence_surprise and not settings.shortest else None
        self.forget_transitions()
        self._history, self._with_data = History(list(self._levels)), set[str]()
        self._count, self._unwatched = 0, UNWATCHED_SHARE * settings.warm_up
        self._blind = max(settings.warm_up, self._unwatched + 2 * settings.shortest)

    def forget_transitions(self) -> None:
        smallest, is_music = self._settings.transitions, self._settings.shortest > 0
        self._transitions = TransitionWatch(smallest, is_music=is_music) if smallest else None

    @property
    def warming_up(self) -> bool:
        return self._count < self._blind

    @property
    def tests(self) -> list[MannWhitney]:
        return [level.test for level in self._levels.values()]

    def history(self) -> Iterator[Observation]:
        return (sound for sound, _ in self._history.unpacked())

    def recall(self, history: Sequence[Observation]) -> None:
        self.reset()
        for observation in history:
            self.update(observation, None)

    def update(self, observation: Observation, budget: float | None) -> RegimeChange | None:
        """`budget` is the number of observations between false alarms. With None it only learns."""
        number, self._count = self._count, self._count + 1
        readings = self._signals.read(number, observation)
        self._history.append(observation, readings)
        self._with_data.update(readings)
        demand = self._demand(observation, budget) if budget and not self.warming_up else None
        findings = {}
        if self._syntax and (finding := self._syntax.update(number, observation)):
            findings[SEQUENCE] = finding
        if number >= self._unwatched:
            for name, reading in readings.items():
                if finding := self._levels[name].update(number, reading.watched, demand):
                    findings[name] = finding
        if self._transitions and (finding := self._transitions.update(number, observation, demand)):
            findings[TRANSITIONS] = finding
        if not (findings and demand):
            return None
        change = self._explain(*next(iter(findings.items())))
        self.reset()
        return change

    def _demand(self, observation: Observation, budget: float) -> Demand:
        share, shortest = budget * (len(self._with_data) + 1), self._settings.shortest
        if self._is_song and ACOUSTIC in observation.values:
            return Demand(share * HEARD_CAUTION, max(shortest, SHORTEST_HEARD))
        return Demand(share * (MUSIC_CAUTION if shortest else 1), shortest)

    def _explain(self, signal: str, finding: Finding) -> RegimeChange:
        history = list(self._history.unpacked())
        split = max(1, len(history) - (self._count - finding.start))
        sides = history[:split], history[split:]
        earlier, later = ([sound for sound, _ in side] for side in sides)
        shown = [[(sound.label, read[signal]) for sound, read in side if signal in read] for side in sides]
        moved = moved_transitions(earlier, later) if signal in OF_ORDER else moved_labels(*shown)
        if signal == TRANSITIONS and self._transitions:
            found = self._transitions.moved
            others = [move for move in moved if (move.previous, move.label) != (found.previous, found.label)]
            before, after, moved = found.before, found.after, (found, *others[:-1])
        else:
            before, after = (fmean([value for _, value in side] or [0.0]) for side in shown)
        change = RegimeChange(later[0], signal, finding, before, after, moved)
        if not self._is_song or signal in self._settings.features:
            return change
        moves = dict[str, float]()
        for name in OF_ROOM:
            old, new = ([read[name] for _, read in side if name in read] for side in sides)
            moves |= {name: median(new) - median(old[-REMEMBERED:])} if old and new else {}
        return as_room_change(change, earlier, moves, self._settings.room_db) or change

"""All that is watched of one bird in one room."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from echoic.checks import SavedArrays
from echoic.config.change import ChangeSettings
from echoic.detectors.regime.observations import PITCH_SHIFT, ROOM, TRANSITIONS, Observation, RegimeChange
from echoic.detectors.regime.pooled import PooledDetector
from echoic.detectors.regime.room import OF_ROOM
from echoic.detectors.regime.snapshot import FORMAT, as_arrays, from_arrays, nested, part
from echoic.detectors.regime.song.drift import DriftWatch
from echoic.detectors.regime.song.exemplars import MOST, settled
from echoic.detectors.regime.song.identity import Identity
from echoic.detectors.regime.song.yardsticks import PitchYardstick
from echoic.events import NOISE


class Singer:
    """Without an ear it first gathers `warm_up` sounds, to know the bird by."""

    def __init__(self, settings: ChangeSettings, *, has_ear: bool = False, heard_share: float = 1.0) -> None:
        self._settings, self._has_ear = settings, has_ear
        self.identity = Identity([], has_ear=True) if has_ear else None
        self._youth: list[Observation] = []
        self._grown = min(heard_share * settings.warm_up, MOST)
        self._forget_song()

    def _forget_song(self) -> None:
        self.pooled = PooledDetector(self._settings, is_song=True)
        self.drift, self._pitch = DriftWatch(self._settings.drift), PitchYardstick()
        self._previous: str | None = None
        self._stranger: Observation | None = None
        self.is_familiar = True
        """Whether the latest sound was the bird's."""

    @property
    def warming_up(self) -> bool:
        return self.pooled.warming_up and not (self.identity and self._settings.singer)

    def prime(self, song: Sequence[Observation]) -> None:
        """With a fitted model's song. The room of the fit need not be this one, so that is left out."""
        if self._has_ear:
            own = [sound for sound in song if sound.label != NOISE]
            self.identity = Identity(own[-MOST // 2 :], has_ear=True)
        for sound in song:
            sound = self._in_context(sound, sound.label)
            self.drift.update(sound, reports=False)
            values = {name: value for name, value in sound.values.items() if name not in OF_ROOM}
            self.pooled.update(sound._replace(values=values), None)
        self.drift.mark("model")

    def update(self, sound: Observation, budget: float | None) -> RegimeChange | None:
        if sound.previous is None:
            self._previous = self._stranger = None
        if sound.vector is None or self.identity:
            label = self.identity.label(sound) if self.identity and sound.vector is not None else sound.label
            return self._hear(sound, label, None if self.identity and self.identity.is_in_doubt else budget)
        self._youth.append(sound)
        if len(self._youth) < self._grown:
            return self._hear(sound, sound.label, budget)
        youth, self._youth = settled(self._youth), []
        self.identity = Identity(youth, has_ear=False)
        self._forget_song()
        for sound in youth:
            self._hear(sound, sound.label, None)
        return None

    def _hear(self, sound: Observation, label: str | None, budget: float | None) -> RegimeChange | None:
        """Strange sounds count as one, and only between two of the bird's own."""
        self.is_familiar = label not in (None, NOISE)
        if label is None or label == NOISE:
            self._stranger = self._stranger or (sound if label and self._previous else None)
            return None
        stranger, self._stranger = self._stranger, None
        change = self._watch(self._in_context(stranger, NOISE), budget) if stranger else None
        return self._watch(self._in_context(sound, label), None if change else budget) or change

    def _in_context(self, sound: Observation, label: str) -> Observation:
        previous, self._previous = sound.previous and self._previous, label
        values = sound.values
        if sound.spectrum is not None and label != NOISE:
            shift = self._pitch.shift(label, sound.spectrum)
            values = values if shift is None else {**values, PITCH_SHIFT: shift}
        return Observation(label, previous, sound.time, values, *sound[4:])

    def _watch(self, sound: Observation, budget: float | None) -> RegimeChange | None:
        if change := self.pooled.update(sound, budget):
            self.drift.absorb()
            if change.signal == ROOM and self.identity:
                self.identity.adapt(change.first.time)
            return change
        change = self.drift.update(sound, reports=budget is not None)
        if change and change.signal == TRANSITIONS:
            self.pooled.forget_transitions()
        return change

    def state(self) -> Callable[[], dict[str, Any]]:
        history, known = (
            self.pooled.history(),
            list(self.identity.exemplars.sounds if self.identity else self._youth),
        )
        quick = nested(drift=self.drift.state(), pitch=self._pitch.state())
        quick |= {"format": FORMAT, "is_known": int(self.identity is not None)}
        quick["has_neighbours"] = int(bool(self.identity and self.identity.has_neighbours))
        return lambda: quick | nested(history=as_arrays(list(history)), known=as_arrays(known))

    def restore(self, state: Mapping[str, Any], shift: float) -> None:
        """Of a singer that has heard nothing."""
        known = [sound for sound in from_arrays(part(state, "known"), shift) if sound.vector is not None]
        saved = SavedArrays(state, "detector's", FORMAT)
        is_known, has_neighbours = (saved.integers(name, (), 0, 1) for name in ("is_known", "has_neighbours"))
        if self._has_ear or (is_known and known):
            self.identity = Identity(known, has_ear=self._has_ear)
            self.identity.has_neighbours = bool(has_neighbours)
        else:
            self._youth = known
        self.drift.restore(part(state, "drift"), shift)
        self._pitch.restore(part(state, "pitch"))
        self.pooled.recall(from_arrays(part(state, "history"), shift))

"""Feeds the regime detector, and turns what it finds into events."""

from collections.abc import Callable
from typing import Any

from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.detectors.regime.detector import RegimeDetector
from echoic.detectors.regime.observations import Observation, RegimeChange, observation_of
from echoic.detectors.regime.song.detector import Song
from echoic.events import Change, Surprise
from echoic.stream.pipeline.emitter import Emitter
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.pipeline.summary import summarise
from echoic.stream.segment.registry import kind_of
from echoic.stream.segment.sounds import Sound

DEAD_DB = -130.0
"""No microphone is this quiet."""


def song_of(settings: Settings, bird: FittedModel | None) -> Song | None:
    if not kind_of(settings).is_song:
        return None
    fitted = bird.song_before(-settings.sequence.bout_gap) if bird else ()
    return Song(settings.sequence.song_gap, fitted, has_ear=bool(bird and bird.ear))


def regime_detector(settings: Settings, bird: FittedModel | None) -> RegimeDetector:
    return RegimeDetector(settings.change, song_of(settings, bird))


def with_sound(observation: Observation, sound: Sound, spread: Floats | None) -> Observation:
    """Adds what a syllable sounded like, which no event carries."""
    if sound.vector is None or spread is None:
        return observation
    is_own = sound.label is not None and sound.label == observation.label
    values = {**observation.values, **(sound.room or {})}
    return observation._replace(
        values=values, vector=sound.vector / spread, spectrum=sound.spectrum, is_own=is_own
    )


def _change_fields(change: RegimeChange, now: Observation) -> dict[str, Any]:
    first, finding = change.first, change.finding
    fields = change._asdict() | {
        "index": now.sound_index,
        "onset": now.onset,
        "change_index": first.sound_index,
        "change_onset": first.onset,
        "change_source": first.source if first.source != now.source else None,
        "direction": finding.direction,
        "statistic": finding.statistic,
        "threshold": finding.threshold,
        "size": change.after - change.before,
    }
    del fields["first"], fields["finding"]
    return fields


class Watch:
    """`epoch` is the models' time at the start of the source."""

    def __init__(
        self,
        regime: RegimeDetector,
        out: Emitter,
        on_change: Callable[[Change], None],
        observer: Callable[[Observation], None] | None,
        *,
        is_song: bool,
    ) -> None:
        self._regime, self._out, self._is_song = regime, out, is_song
        self._on_change, self._observer = on_change, observer

    def hear(
        self, event: Surprise, sound: Sound, previous: str | None, spread: Floats | None, epoch: float
    ) -> None:
        if event.ppm is not None or (event.hmm is not None and (self._is_song or previous is not None)):
            observation = observation_of(event, previous, epoch + event.onset)
            observation = with_sound(observation, sound, spread) if self._is_song else observation
            if self._observer:
                self._observer(observation)
            if change := self._regime.update(observation):
                self._report(change, observation, event.decided, epoch)

    def tick(self, decided: float, index: int, floor_db: float | None, epoch: float) -> None:
        """A bird that does not sing is news too."""
        now = Observation("", None, epoch + decided, {}, index, decided, self._out.origin.name)
        if change := self._regime.tick(now, is_dead=floor_db is not None and floor_db < DEAD_DB):
            self._report(change, now, decided, epoch)

    def _report(self, change: RegimeChange, now: Observation, decided: float, epoch: float) -> None:
        event = self._out.emit(Change, decided, **_change_fields(change, now))
        summary = summarise(event, epoch + decided - change.first.time, is_song=self._is_song)
        self._on_change(self._out.amend(event, summary=summary))

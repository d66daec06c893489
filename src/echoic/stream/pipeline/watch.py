"""Feeds the regime detector, and turns what it finds into the fields of an event."""

from typing import Any

from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.detectors.regime.detector import RegimeDetector
from echoic.detectors.regime.observations import Observation, RegimeChange
from echoic.detectors.regime.song.detector import Song
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.registry import kind_of
from echoic.stream.segment.sounds import Sound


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


def change_fields(change: RegimeChange, now: Observation) -> dict[str, Any]:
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

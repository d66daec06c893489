"""All that the rest of echoic needs to know about a kind of sound."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.stream.segment.sounds import Segmenter

MUSIC_TOP_HZ = 4000.0


def two_beeps(hertz: float, rate: int) -> Samples:
    """A second of faint noise, with one tone at this pitch and one a little higher."""
    times = np.arange(rate // 2) / rate
    floor = np.random.default_rng(0).normal(0, 1e-4, len(times))
    beeps = (
        0.3 * np.sin(2 * np.pi * hertz * ratio * times) * (abs(times - 0.3) < 0.08) for ratio in (1, 1.2)
    )
    return np.concatenate([floor + beep for beep in beeps], dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class SoundKind:
    """A preset: a way to cut sound up, with its defaults. Give one to `register`."""

    name: str
    """What `--preset` calls it."""
    segmenter: Callable[[Any, int], Segmenter] | None
    """Makes one from the settings and a sample rate. None if this kind cannot be heard in audio."""
    settings: type[Settings] = Settings
    """A subclass can add a section."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Where it departs from the plain defaults, laid out as a settings file is."""
    feature_identity: Callable[[Any], Sequence[object]] = lambda settings: ()
    """The settings that its vectors depend on. A checkpoint made under others is set aside."""
    display_top_hz: Callable[[Any], float] = lambda settings: MUSIC_TOP_HZ
    """The top of its spectrograms."""
    warm_up_sound: Callable[[Any, int], Samples] = lambda settings, rate: two_beeps(440.0, rate)
    """Heard before a live run, so that nothing compiles during it."""
    is_ambient: bool = False
    """It is heard day and night by microphone: learning outlasts a run, and digital silence is a fault."""
    is_song: bool = False
    """`fit` learns a singer's syllables from it, where it would otherwise learn a corpus's sequences."""

"""What a regime detector takes and gives."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from echoic.compiled import Floats
from echoic.events import ChangeCause, Moved, Reference, Surprise

Direction = Literal["up", "down"]

INFORMATION, NOISE_FREE = "information_content", "information_content_noise_free"
SEQUENCE, TRANSITIONS, ACOUSTIC = "sequence_surprise", "transitions", "acoustic_surprise"
TEMPO, PITCH_SHIFT, REJECTIONS = "tempo", "pitch_shift", "rejections"
SINGER, ROOM, AMOUNT = "singer", "room", "amount"
PITCH_VARIABILITY, TIMING_VARIABILITY = "pitch_variability", "timing_variability"
SOUND_VARIABILITY = "sound_variability"
LEVEL, BACKGROUND, FLOOR, TILT = "level_db", "background_db", "floor_db", "tilt_db"
"""A syllable's level, that just before it, that of the room's quiet, and its top's over its bottom's."""
OF_ORDER = (INFORMATION, SEQUENCE, TRANSITIONS)
"""A change in these is explained by transitions, and in the others by labels."""
SPECTRUM_POINTS, SPECTRUM_STEP = 136, 0.02
LARGEST_BUDGET = 1e12
EARLIER_RUN = "an earlier run"


class Observation(NamedTuple):
    """An accepted sound, or one that the models could not place, which has the label `-`."""

    label: str
    previous: str | None
    """The label before it, or None at the start of a bout."""
    time: float
    """The onset, on a clock that never goes back."""
    values: Mapping[str, float]
    """Its surprises and features, by name."""
    sound_index: int = 0
    onset: float = 0.0
    source: str = ""
    duration: float = 0.0
    vector: Floats | None = None
    """What it sounds like, in units of the usual difference between sounds of one kind."""
    spectrum: Floats | None = None
    is_own: bool = False
    """Whether a fitted model's ear took it for its bird's."""


def observation_of(event: Surprise, previous: str | None, time: float) -> Observation:
    values = {} if event.masked else dict(event.features)
    if event.ppm:
        values[INFORMATION] = event.ppm.information_content
        values[NOISE_FREE] = event.ppm.information_content_noise_free
    if event.hmm:
        values[ACOUSTIC] = event.hmm.acoustic_surprise
    duration = 0.0 if event.offset is None else event.offset - event.onset
    return Observation(event.label, previous, time, values, event.index, event.onset, event.source, duration)


class Demand(NamedTuple):
    """What a test must meet."""

    budget: float
    """Observations between its false alarms."""
    shortest: int
    """The fewest that a change must last."""


class Finding(NamedTuple):
    """A test's claim that a change began at the observation with this number, counted from 0."""

    start: int
    direction: Direction
    statistic: float
    threshold: float


class RegimeChange(NamedTuple):
    first: Observation
    signal: str
    finding: Finding
    before: float
    after: float
    moved: tuple[Moved, ...] = ()
    reference: Reference | None = None
    """For a slow change, what it was measured against."""
    cause: ChangeCause | None = None
    new_labels: tuple[str, ...] = ()
    lost_labels: tuple[str, ...] = ()
    surprise_before: float | None = None
    surprise_after: float | None = None

"""What a regime detector takes and gives."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from echoic.events import Moved, Surprise

Direction = Literal["up", "down"]

INFORMATION, NOISE_FREE = "information_content", "information_content_noise_free"
SEQUENCE, TRANSITIONS, ACOUSTIC = "sequence_surprise", "transitions", "acoustic_surprise"
TEMPO, PITCH_SHIFT, REJECTIONS = "tempo", "pitch_shift", "rejections"
OF_ORDER = (INFORMATION, SEQUENCE, TRANSITIONS)
"""A change in these is explained by transitions, and in the others by labels."""


class Observation(NamedTuple):
    """An accepted sound, or one within a bout that the HMM could not place, which has the label `-`."""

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


def observation_of(event: Surprise, previous: str | None, time: float) -> Observation:
    values = {} if event.masked else dict(event.features)
    if event.ppm:
        values[INFORMATION] = event.ppm.information_content
        values[NOISE_FREE] = event.ppm.information_content_noise_free
    if event.hmm:
        values[ACOUSTIC] = event.hmm.acoustic_surprise
        if event.hmm.pitch_shift is not None:
            values[PITCH_SHIFT] = event.hmm.pitch_shift
    return Observation(event.label, previous, time, values, event.index, event.onset, event.source)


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
    moved: tuple[Moved, ...]

"""What a segmenter reports. All times are seconds of stream time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from echoic.compiled import Floats, Samples


class Start(NamedTuple):
    """A sound has begun. Exactly one `Sound` with the same onset follows, before the next `Start`."""

    onset: float
    decided: float


class Sound(NamedTuple):
    """A tone, note or syllable, once enough of it has been heard to name it."""

    onset: float
    offset: float | None
    """None if it is still sounding."""
    decided: float
    """The end of the last sample that this report depends on."""
    label: str | None
    """None leaves the naming to the HMM."""
    features: dict[str, float]
    """Measurements for the user, all finite."""
    vector: Floats | None
    """What the HMM observes; None for a rejected sound or a row of a table."""


class Stop(NamedTuple):
    """A sound that was reported while still sounding has ended, and no other has begun."""

    offset: float
    decided: float


class Glimpse(NamedTuple):
    """The sound that has started is still sounding. Only birdsong gives these, and only on request."""

    onset: float
    decided: float
    next: float
    """When another glimpse can come."""
    samples: Samples
    floor_db: float


Report = Start | Glimpse | Sound | Stop


class AudioSegmenter(Protocol):
    """Cuts one channel into sounds, causally: its reports do not depend on the size of the blocks."""

    @property
    def spread(self) -> Floats:
        """How much each element of `Sound.vector` varies between sounds of one kind."""
        ...

    def push(self, samples: Samples) -> Iterable[Report]:
        """Take the next samples: contiguous, finite, full scale 1. They may be heard only as it iterates."""
        ...

    def interrupt(self, lost_samples: int) -> Sequence[Report]:
        """The input broke off or ended: finish any open sound, then advance the clock past the loss."""
        ...

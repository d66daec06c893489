"""What a segmenter is, and what it reports. All times are seconds of stream time."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from echoic.compiled import Floats, Samples
from echoic.config.closed_loop import Condition
from echoic.detectors.rules.checks import Vocabulary
from echoic.detectors.rules.matching import Reading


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
    spectrum: Floats | None = None
    """Birdsong: decibels at fine, even steps of log frequency, from which a shift of pitch is read."""
    room: Mapping[str, float] | None = None
    """Birdsong: measures that tell of the room, for change detection."""


class Stop(NamedTuple):
    """A sound that was reported while still sounding has ended, and no other has begun."""

    offset: float
    decided: float


class Glimpse(NamedTuple):
    """A look at a sound that has started and is still sounding. It comes only on request."""

    onset: float
    decided: float
    next: float
    """When another glimpse can come."""
    samples: Samples
    """The sound so far."""
    frames: Floats
    """A description of its first moments, a row for each, valid until the next report."""


class Named(NamedTuple):
    """The segmenter knows the label of a sound that is still sounding. At most one comes for each."""

    onset: float
    decided: float
    label: str
    confidence: float


Report = Start | Glimpse | Named | Sound | Stop


class Glimpses(Protocol):
    """What a segmenter offers if a sound can be named and measured before it ends."""

    names_sounds: bool
    """Whether it reports `Named` itself."""

    def want(self, wanted: bool) -> None:
        """Begin or stop giving glimpses of the present sound."""

    def measure(self, glimpse: Glimpse, condition: Condition, usual_hz: float | None) -> Reading:
        """The condition's feature, in the window that ends at its moment."""

    def describe(self, features: Collection[str]) -> None:
        """Whole sounds are to have these features, even those that take time."""

    def excuse(self) -> None:
        """Our own playback covered the sound that has just ended."""


class Segmenter(Protocol):
    """Cuts one channel into sounds, causally: its reports must not depend on the size of the blocks.

    A subclass needs only `push` and `interrupt`, and `spread` if it leaves the naming to the HMM.
    """

    spread: Floats | None = None
    """How much each element of `Sound.vector` varies between sounds of one kind."""
    pitch_slope: Floats | None = None
    """Times a vector, its derivative as the pitch rises. With it, events have `hmm.pitch_shift`."""
    expected_labels: frozenset[str] = frozenset()
    """If there are any, another label widens the sequence model's alphabet at once."""
    vocabulary: Vocabulary | None = None
    """With it, a rule on a feature or label that its sounds never have is refused."""
    glimpses: Glimpses | None = None
    tells_offsets: bool = False
    """Whether a sound with no offset gets an `offset` event, at a `Stop` or the next `Start`."""

    @abstractmethod
    def push(self, samples: Samples) -> Iterable[Report]:
        """Take the next samples: contiguous, finite, full scale 1. They may be heard only as it iterates."""

    @abstractmethod
    def interrupt(self, lost_samples: int) -> Sequence[Report]:
        """The input broke off or ended: finish any open sound, then advance the clock past the loss."""

    @property
    def noise_floor_db(self) -> float | None:
        """The level of the background in dBFS, if it is followed."""
        return None

    def state(self) -> dict[str, Any]:
        """What it has learned that should outlast this source, as numbers and arrays."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Go on from another segmenter's `state()`."""
        return

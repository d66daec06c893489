"""What it is to find where syllables are. Fitting and listening use the same finder."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from echoic.compiled import Samples

NOTHING, OPENED, GLIMPSED, NAMED, CLOSED, BRIEF, REJECTED = range(7)
"""The last three end a sound. A `BRIEF` one is a syllable only if it is tonal."""


class Span(NamedTuple):
    """What a finder has just done, and to which sound. Positions are samples since the stream began."""

    outcome: int
    first: int
    last: int
    now: int
    label: str | None = None
    """If the finder knows the sound."""
    confidence: float = 0.0
    """Of a `NAMED` span's label. For a `CLOSED` one, the log odds that the sound is the singer's."""


class Finder(Protocol):
    names_sounds: bool = False
    """Whether it gives `NAMED` spans while a sound lasts."""

    @property
    def noise_floor_db(self) -> float: ...

    @property
    def oldest(self) -> int:
        """The first position that `samples` can still fetch, however the input was cut into blocks."""

    def push(self, samples: Samples) -> Iterator[Span]:
        """While a span is the latest, `samples` can fetch its sound."""

    def interrupt(self, lost_samples: int) -> Iterator[Span]:
        """Close any open sound, then advance past the loss."""

    def glimpse(self, first: int, hop: int) -> None:
        """Report the open sound every `hop` samples from `first` on, while it is heard. 0 stops that."""

    def samples(self, first: int, last: int) -> Samples: ...

    def excuse(self) -> None:
        """Our own playback covered the sound that has just ended, so it says nothing of who is singing."""
        return

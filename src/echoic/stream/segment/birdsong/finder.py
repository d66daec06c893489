"""What it is to find where syllables are. Fitting and listening use the same finder."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from echoic.compiled import Samples

NOTHING, OPENED, CLOSED, OVERRAN, GLIMPSED = range(5)


class Span(NamedTuple):
    """What a finder has just done, and to which sound. Positions are samples since the stream began."""

    outcome: int
    first: int
    last: int
    now: int


class Finder(Protocol):
    @property
    def noise_floor_db(self) -> float: ...

    def push(self, samples: Samples) -> Iterator[Span]:
        """While a span is the latest, `samples` can fetch its sound."""

    def interrupt(self, lost_samples: int) -> Iterator[Span]:
        """Close any open sound, then advance past the loss."""

    def glimpse(self, first: int, hop: int) -> None:
        """Report the open sound every `hop` samples from `first` on, while it is heard. 0 stops that."""

    def samples(self, first: int, last: int) -> Samples: ...

"""What sources yield and the pipeline takes. Times are seconds of stream time."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

import numpy as np

from echoic.compiled import Samples
from echoic.errors import InputError
from echoic.events import GapCause

TICK = 0.005
"""How often a live source without samples tells the time."""


class Origin(NamedTuple):
    """What the pipeline must know about a source before its first block."""

    name: str
    kind: Literal["audio", "midi", "table"] = "audio"
    rate: int = 0
    """Samples per second, for audio."""
    start: datetime | None = None
    """When a recording began, with its zone. Its events then carry `utc`."""


class Midi(NamedTuple):
    """A MIDI channel message."""

    time: float
    status: int
    key: int
    """The note or controller."""
    value: int


class Row(NamedTuple):
    """A sound that someone else has already found and named."""

    onset: float
    offset: float | None
    label: str

    @property
    def end(self) -> float:
        return self.onset if self.offset is None else self.offset


class Tick(NamedTuple):
    """Time has passed with no message or row."""

    time: float


class Lost(NamedTuple):
    """Input is missing."""

    seconds: float
    cause: GapCause


Block = Samples | Midi | Row | Tick | Lost
"""Audio is one channel, as a one-dimensional array with full scale 1."""


def as_samples(block: Any) -> Samples:
    samples = np.asarray(block)
    if samples.ndim != 1 or samples.dtype.kind not in "if":
        raise InputError("audio must be a one-dimensional array of floats or signed integers: one channel")
    if samples.dtype.kind == "i":
        return np.asarray(samples / -float(np.iinfo(samples.dtype).min), np.float32)
    # Kernels are compiled for one type of array only, and a read-only array is another type.
    return samples.astype(np.float32, order="C", copy=not samples.flags.writeable)

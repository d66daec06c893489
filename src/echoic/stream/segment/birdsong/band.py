"""The band that the birdsong segmenter listens to, and the filter that isolates it."""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, kernel
from echoic.config.birdsong import BirdsongSettings
from echoic.errors import SettingsError

DEFAULT_HIGH_HZ = 7200.0  # What 16 kHz audio carries, so that every rate from there up hears the same.
_USABLE_SHARE_OF_RATE = 0.45  # Anti-aliasing filters take the rest.


class Band(NamedTuple):
    """A range of frequencies."""

    low_hz: float
    high_hz: float


def listening_band(settings: BirdsongSettings, rate: int) -> Band:
    """The band that the settings ask for at this rate. Only the default top is ever lowered to fit."""
    high_hz = settings.high_hz or min(DEFAULT_HIGH_HZ, _USABLE_SHARE_OF_RATE * rate)
    if high_hz > rate / 2:
        raise SettingsError(
            f"birdsong.high_hz is {high_hz:g} Hz, but audio sampled at {rate} Hz carries only up to "
            f"{rate / 2:g} Hz: lower it, or record at a higher rate"
        )
    if settings.low_hz >= high_hz:
        raise SettingsError(
            f"birdsong.low_hz is {settings.low_hz:g} Hz, but at a sample rate of {rate} Hz the band ends at "
            f"{high_hz:g} Hz: lower it, or set birdsong.high_hz to at most half the rate"
        )
    return Band(settings.low_hz, high_hz)


def band_pass(band: Band, rate: int) -> Floats:
    """Butterworth sections, rows of (b0, b1, b2, a1, a2): fourth order below the band, second above."""
    top_hz = min(band.high_hz, 0.499 * rate)  # At half the rate the poles would sit on the unit circle.
    return np.array(
        [
            _section(band.low_hz / rate, damping=math.cos(math.pi / 8), high_pass=True),
            _section(band.low_hz / rate, damping=math.cos(3 * math.pi / 8), high_pass=True),
            _section(top_hz / rate, damping=math.cos(math.pi / 4), high_pass=False),
        ]
    )


def _section(cycles_per_sample: float, *, damping: float, high_pass: bool) -> list[float]:
    angle = 2 * math.pi * cycles_per_sample
    cosine, width = math.cos(angle), math.sin(angle) * damping
    middle = -(1 + cosine) if high_pass else 1 - cosine
    return [
        value / (1 + width) for value in (abs(middle) / 2, middle, abs(middle) / 2, -2 * cosine, 1 - width)
    ]


@kernel(inline="always")
def filter_sample(sections: Floats, memory: Floats, value: float) -> float:
    """Pass one sample through the sections, in transposed direct form II."""
    for index in range(3):
        output = sections[index, 0] * value + memory[index, 0]
        memory[index, 0] = sections[index, 1] * value + memory[index, 1] - sections[index, 3] * output
        memory[index, 1] = sections[index, 2] * value - sections[index, 4] * output
        value = output
    return value

"""Describes the first milliseconds of a sound, a frame at a time."""

import math

import numpy as np

from echoic.compiled import Floats, Samples, vector_kernel
from echoic.config.birdsong import BirdsongSettings
from echoic.stream.segment.birdsong.band import listening_band
from echoic.stream.segment.birdsong.syllable import band_edges

FRAMES = 16
SHAPES = 14
FRAME_VALUES = SHAPES + 1
"""The level above the noise floor, then cosines across frequency."""
RANGE = 10**-2.5


class OnsetFramer:
    """Frame `k` is the window that ends `first + k * hop` samples into the sound."""

    def __init__(self, settings: BirdsongSettings, rate: int) -> None:
        self._window = max(4, round(settings.window_s * rate))
        self.first, self.hop = self._window, max(1, round(3 / 8 * settings.window_s * rate))
        steps = np.arange(self._window)
        centres = band_edges(listening_band(settings, rate))[1:-1]
        hann = np.sin(np.pi * (steps + 0.5) / self._window) ** 2
        waves = np.exp(2j * np.pi * np.outer(centres / rate, steps)) * hann / hann.sum()
        self._waves = np.ascontiguousarray(np.stack([waves.real, waves.imag], axis=1), np.float32)
        self._cosines = np.cos(
            np.pi * np.outer(np.arange(1, SHAPES + 1), np.arange(len(centres)) + 0.5) / len(centres)
        )
        self._levels = np.empty(len(centres))

    def extend(self, frames: Floats, done: int, samples: Samples, floor_db: float) -> int:
        """Fill the rows from `done` on that the samples reach. Returns how many are filled."""
        count = min(FRAMES, max(0, (len(samples) - self.first) // self.hop + 1))
        for row in range(done, count):
            window = samples[row * self.hop : row * self.hop + self._window]
            _describe(window, self._waves, self._cosines, self._levels, floor_db, frames[row])
        return count


@vector_kernel
def _describe(
    window: Samples, waves: Samples, cosines: Floats, levels: Floats, floor_db: float, frame: Floats
) -> None:
    """A few dozen filters cost less than an FFT's call from Python, and suit any sample rate."""
    mean = 1e-30
    for band in range(len(waves)):
        real = imaginary = np.float32(0)
        for step in range(len(window)):
            real += waves[band, 0, step] * window[step]
            imaginary += waves[band, 1, step] * window[step]
        levels[band] = real * real + imaginary * imaginary
        mean += levels[band] / len(waves)
    frame[0] = min(10 * math.log10(mean) - floor_db, 60.0) / 10
    for band in range(len(waves)):
        levels[band] = math.log10(levels[band] / mean + RANGE)
    for shape in range(len(cosines)):
        total = 0.0
        for band in range(len(waves)):
            total += cosines[shape, band] * levels[band]
        frame[shape + 1] = total / 8

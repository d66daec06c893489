"""Short-time power spectra, with windows defined in seconds so that any sample rate gives the same."""

import math

import numpy as np

from echoic.compiled import Floats, Samples, kernel


def fast_size(least: float) -> int:
    """The smallest size from `least` up that is a power of two, or three times one."""
    return min(factor << max(1, math.ceil(math.log2(least / factor))) for factor in (1, 3))


class ShortTimeSpectra:
    """Power spectra of Hann windows spread evenly over a sound."""

    def __init__(self, window_s: float, rate: int, *, padding: float = 1.5) -> None:
        length = max(4, round(window_s * rate))
        self.window: Floats = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
        self.size = fast_size(padding * length)
        self.frequencies_hz: Floats = np.arange(self.size // 2 + 1, dtype=np.float64) * (rate / self.size)
        # The bins of a spectrum then add up to the mean square of the samples.
        self.window *= math.sqrt(2 / (self.size * np.sum(self.window**2)))

    def powers(self, samples: Samples, count: int) -> Floats:
        """One row for each of `count` equal parts of the sound, from a window centred on that part."""
        return _squared(np.fft.rfft(_windowed(samples, self.window, count, self.size)).view(np.float64))


@kernel
def _windowed(samples: Samples, window: Floats, count: int, size: int) -> Floats:
    frames = np.zeros((count, size))
    bias = 0.0
    for sample in samples:
        bias += sample
    bias /= max(1, len(samples))
    for row in range(count):
        start = math.floor((row + 0.5) * len(samples) / count - len(window) / 2)
        first, last = max(0, -start), min(len(window), len(samples) - start)
        source, weights, target = samples[start + first :], window[first:], frames[row, first:]
        for index in range(last - first):
            target[index] = (source[index] - bias) * weights[index]
    return frames


@kernel
def _squared(interleaved: Floats) -> Floats:
    powers = np.empty((interleaved.shape[0], interleaved.shape[1] // 2))
    for row in range(powers.shape[0]):
        for column in range(powers.shape[1]):
            powers[row, column] = interleaved[row, 2 * column] ** 2 + interleaved[row, 2 * column + 1] ** 2
    return powers

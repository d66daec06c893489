"""A tone's fundamental, whether it is pure, has harmonics, or lacks the fundamental itself."""

from functools import cache

import numpy as np

from echoic.compiled import Floats, Samples
from echoic.stream.segment.tones.sinusoid import refine_frequency

PADDING, REPEATS = 4, 0.85


@cache
def _hann(length: int) -> Floats:
    return np.hanning(length)


def fundamental(samples: Samples, rough: float) -> float:
    """In cycles a sample. `rough` is YIN's, which may be coarse, or a whole fraction of the truth."""
    size = PADDING * len(samples)
    spectrum = np.fft.rfft((samples - samples.mean()) * _hann(len(samples)), size)
    powers = spectrum.real**2 + spectrum.imag**2
    peak, lobe = int(powers.argmax()), 2 * PADDING
    strongest = _top(powers, peak) / size
    if powers[max(0, peak - lobe) : peak + lobe].sum() > REPEATS * powers.sum():  # It is a pure tone.
        return float(refine_frequency(samples, strongest))
    # The strongest partial is some harmonic: the lowest at whose period the sound repeats.
    turns, shares = 2 * np.pi * np.arange(len(powers)) / size, powers / powers.sum()
    most = max(1, round(strongest / rough))
    repeating = (k for k in range(1, most) if np.cos(turns * (k / strongest)) @ shares > REPEATS)
    return strongest / next(repeating, most)


def _top(powers: Floats, peak: int) -> float:
    """By a parabola through the logarithms."""
    if not 0 < peak < len(powers) - 1:
        return max(1, peak)
    before, at, after = np.log(powers[peak - 1 : peak + 2] + 1e-300)
    return float(peak + (before - after) / (2 * (before - 2 * at + after) - 1e-30))

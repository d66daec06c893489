"""Measurements on a steady tone that are finer than aubio's."""

import numpy as np

from echoic.compiled import Samples, kernel

DOMINANT_SHARE = 0.4
REPEAT_TOLERANCE = 0.25


@kernel
def _component(samples: Samples, cycles_per_sample: float) -> complex:
    """The complex amplitude at one frequency, under a Hann window."""
    turn, window_turn = np.exp(-2j * np.pi * cycles_per_sample), np.exp(2j * np.pi / len(samples))
    phase, window_phase, total = 1 + 0j, 1 + 0j, 0j
    mean = samples.mean()
    for sample in samples:
        total += (sample - mean) * (1 - window_phase.real) * phase
        phase *= turn
        window_phase *= window_turn
    return 2 * total / len(samples)


@kernel
def refine_frequency(samples: Samples, rough: float) -> float:
    """Sharpen a frequency, in cycles per sample, by how far its phase advances.

    YIN is tens of cents off on two noisy periods. A tone with a weak fundamental keeps the rough value.
    """
    if abs(_component(samples, rough)) ** 2 / 2 < DOMINANT_SHARE * samples.var():
        return rough
    frequency, shift = rough, len(samples) // 8
    for _ in range(2):
        advance = _component(samples[shift:], frequency) / _component(samples[:-shift], frequency)
        frequency += np.angle(advance * np.exp(-2j * np.pi * frequency * shift)) / (2 * np.pi * shift)
    return frequency


@kernel
def samples_since_break(samples: Samples, lag: float) -> int:
    """How long ago the signal stopped repeating itself after `lag` samples; 0 if it still does."""
    whole, fraction = int(lag), lag % 1
    excess, greatest, since = 0.0, 0.0, 0
    for position in range(len(samples) - 1, whole, -1):
        earlier = (1 - fraction) * samples[position - whole] + fraction * samples[position - whole - 1]
        sample = samples[position]
        excess += (sample - earlier) ** 2 - REPEAT_TOLERANCE * (sample**2 + earlier**2)
        if excess >= greatest:
            greatest, since = excess, len(samples) - position
    return since if excess >= 0 else 0

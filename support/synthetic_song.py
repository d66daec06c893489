"""Song with known syllables, at any sample rate."""

from typing import NamedTuple

import numpy as np

# Duration in seconds, first and last pitch in hertz, number of harmonics.
SYLLABLES = {
    "a": (0.06, 700, 700, 5),
    "b": (0.04, 3400, 2200, 1),
    "c": (0.09, 1200, 1700, 2),
    "d": (0.07, 4000, 5500, 1),
    "x": (0.05, 1900, 1100, 3),
    "y": (0.11, 2600, 2700, 2),
    "z": (0.045, 6000, 3500, 1),
}


class Song(NamedTuple):
    samples: np.ndarray
    onsets: list[float]
    offsets: list[float]


def syllable(name, rate, stretch=1.0):
    duration, first_hz, last_hz, harmonics = SYLLABLES[name]
    duration *= stretch
    time = np.arange(round(duration * rate)) / rate
    phase = 2 * np.pi * time * (first_hz + (last_hz - first_hz) * time / (2 * duration))
    ramp = np.minimum(1, np.minimum(time, duration - time) / 0.003)
    return 0.1 * ramp * sum(np.sin(k * phase) / k for k in range(1, harmonics + 1))


def sing(labels, rate=32_000, *, noise=1e-3, lead_s=0.3, gap_s=0.04, seed=0):
    """The syllables named in `labels`, each a little different, in white noise of the given deviation."""
    rng = np.random.default_rng(seed)
    parts, onsets, offsets = [np.zeros(round(lead_s * rate))], [], []
    for name in labels:
        sound = syllable(name, rate, rng.uniform(0.97, 1.03))
        onsets.append(sum(map(len, parts)) / rate)
        offsets.append(onsets[-1] + len(sound) / rate)
        parts += [sound, np.zeros(round(gap_s * rate))]
    samples = np.concatenate(parts)
    return Song((samples + noise * rng.standard_normal(len(samples))).astype(np.float32), onsets, offsets)

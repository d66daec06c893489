"""The tone sequences of Barascud et al. (2016) and Harrison, Bianco, Chait and Pearce (2020)."""

from collections.abc import Iterable

import numpy as np

from echoic.compiled import Integers, Samples


def random_symbols(count: int, rng: np.random.Generator, alphabet_size: int = 20) -> Integers:
    """Symbols drawn at random, with none twice in a row."""
    return (rng.integers(alphabet_size) + np.cumsum(rng.integers(1, alphabet_size, count))) % alphabet_size


def regular_symbols(count: int, cycle: int, rng: np.random.Generator, alphabet_size: int = 20) -> Integers:
    """A cycle of different symbols, repeated."""
    return np.resize(rng.permutation(alphabet_size)[:cycle], count)


def render_tones(
    frequencies: Iterable[float], duration: float, rate: int, *, ramp: float = 0.005, amplitude: float = 0.3
) -> Samples:
    """Pure tones back to back, with raised-cosine ramps. Tone `i` begins at `i * duration`."""
    pitches = np.fromiter(frequencies, np.float64)
    times = np.arange(round(len(pitches) * duration * rate)) / rate
    tone = np.minimum(times // duration, len(pitches) - 1).astype(np.int64)
    elapsed = times - tone * duration
    envelope = np.sin(np.pi / 2 * np.clip(np.minimum(elapsed, duration - elapsed) / ramp, 0, 1)) ** 2
    return np.asarray(amplitude * envelope * np.sin(2 * np.pi * pitches[tone] * elapsed), np.float32)

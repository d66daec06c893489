"""The tone sequences of Barascud et al. (2016) and Harrison, Bianco, Chait and Pearce (2020)."""

from collections.abc import Iterable

import numpy as np

from echoic.compiled import Integers, Samples
from echoic.errors import SettingsError


def random_symbols(count: int, rng: np.random.Generator, alphabet_size: int = 20) -> Integers:
    """Symbols drawn at random, with none twice in a row."""
    return (rng.integers(alphabet_size) + np.cumsum(rng.integers(1, alphabet_size, count))) % alphabet_size


def regular_symbols(count: int, cycle: int, rng: np.random.Generator, alphabet_size: int = 20) -> Integers:
    """A cycle of different symbols, repeated."""
    return np.resize(rng.permutation(alphabet_size)[:cycle], count)


def trial_symbols(
    kind: str, before: int, after: int, cycle: int, rng: np.random.Generator, alphabet_size: int = 20
) -> Integers:
    """`random` or `regular` throughout; a `transition` from one to the other; a `step` between two tones."""
    if alphabet_size < (cycle if kind in ("regular", "transition") else 2):
        raise SettingsError(
            f"a pool of {alphabet_size} tones is too small for that: shorten the cycle, or add tones"
        )
    if kind == "step":
        return np.repeat(random_symbols(2, rng, alphabet_size), (before, after))
    if kind == "regular":
        return regular_symbols(before + after, cycle, rng, alphabet_size)
    symbols = random_symbols(before + after, rng, alphabet_size)
    if kind == "transition":
        pattern = regular_symbols(after + 1, cycle, rng, alphabet_size)
        symbols[before:] = pattern[1:] if pattern[0] == symbols[before - 1] else pattern[:-1]
    return symbols


def render_tones(
    frequencies: Iterable[float], duration: float, rate: int, *, ramp: float = 0.005, amplitude: float = 0.3
) -> Samples:
    """Pure tones back to back, with raised-cosine ramps. Tone `i` begins at `i * duration`."""
    pitches = np.fromiter(frequencies, np.float64)
    total = round(len(pitches) * duration * rate)
    starts = np.arange(len(pitches)) * duration
    lengths = np.diff(np.minimum(np.ceil(starts * rate), total), append=total).astype(np.int64)
    elapsed = np.arange(total) / rate - np.repeat(starts, lengths)
    cycles = np.repeat(pitches, lengths) * elapsed
    # With the whole cycles taken out, single precision is enough, and its sine is several times as fast.
    phase = (cycles - np.rint(cycles)).astype(np.float32)
    edge = np.minimum(elapsed, duration - elapsed).astype(np.float32)
    envelope = np.sin(np.pi / 2 * np.clip(edge / ramp, 0, 1)) ** 2
    return np.asarray(amplitude * envelope * np.sin(2 * np.pi * phase), np.float32)

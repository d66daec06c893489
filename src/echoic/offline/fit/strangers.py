"""Makes sounds that are not the singer's, so that the ear learns where its own types end."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from echoic.compiled import Floats, Samples
from echoic.stream.segment.birdsong.band import Band

MOST_HARMONICS = 24
_KNOTS = np.linspace(0, 1, 32)
NEAREST_SHIFT, FARTHEST_SHIFT = 0.17, 0.6
"""In log frequency. The singer's own pitch may move by half the first."""


def wobble(rng: np.random.Generator, places: Floats, terms: int) -> Floats:
    """A random smooth curve over 0 to 1, with a deviation near 1."""
    orders = np.arange(1, terms + 1)
    sizes, phases = rng.normal(0, 1.1, terms) / orders, rng.uniform(0, 2 * np.pi, terms)
    return np.asarray(np.cos(np.pi * places[:, None] * orders + phases) @ sizes)


class Strangers:
    """Each sound has a root mean square of 1. Durations are about those of the singer's `syllables`."""

    def __init__(self, syllables: list[Samples], band: Band, rate: int, rng: np.random.Generator) -> None:
        self._syllables, self._band, self._rate, self._rng = syllables, band, rate, rng

    def any(self) -> Samples:
        makers = self._warped, self._voiced, self._noisy, self._compound, self._imitation, self._bent
        return _normalised(makers[self._rng.choice(len(makers), p=(0.3, 0.2, 0.05, 0.1, 0.2, 0.15))]())

    def knock(self) -> Samples:
        """Cage noise: a click, or a burst that dies away."""
        rng = self._rng
        length = max(8, round(len(self._own()) * np.exp(rng.uniform(-3.5, 1.5))))
        fading = np.exp(-rng.uniform(0, 6) * np.linspace(0, 1, length))
        return _normalised(self.coloured(rng.normal(size=length), 8) * fading)

    def coloured(self, samples: Floats, decibels: float) -> Floats:
        """Through a random smooth filter."""
        size = fft.next_fast_len(len(samples), real=True)
        spectrum, places = fft.rfft(samples, size), np.linspace(0, 1, 64)
        curve = decibels * wobble(self._rng, places, 8) - self._rng.uniform(0, 2 * decibels) * places
        gains = np.interp(np.linspace(0, 1, len(spectrum)), places, 10 ** (curve / 20))
        gains[: round(0.6 * self._band.low_hz * size / self._rate)] = 0
        return np.asarray(fft.irfft(spectrum * gains, size)[: len(samples)])

    def _own(self) -> Samples:
        return self._syllables[self._rng.integers(len(self._syllables))]

    def _length(self) -> int:
        return max(32, round(len(self._own()) * np.exp(self._rng.uniform(-0.6, 0.8))))

    def _warped(self) -> Floats:
        """One of the singer's own, far off in pitch, and perhaps reversed."""
        rng = self._rng
        shift = rng.choice([-1, 1]) * rng.uniform(NEAREST_SHIFT, FARTHEST_SHIFT)
        warped = _played(self._own(), shift + 0.4 * (abs(shift) - NEAREST_SHIFT) * wobble(rng, _KNOTS, 3))
        return self.coloured(warped[:: rng.choice([1, 1, -1])], rng.uniform(0, 5))

    def _bent(self) -> Floats:
        """One of the singer's own, with a pitch that starts far off and sweeps through the usual one."""
        rng = self._rng
        start = rng.choice([-1, 1]) * rng.uniform(NEAREST_SHIFT, 2 * NEAREST_SHIFT)
        return self.coloured(
            _played(self._own(), start * np.cos(np.pi * rng.uniform(0.6, 1.6) * _KNOTS)), rng.uniform(0, 4)
        )

    def _imitation(self) -> Floats:
        """Another voice, with the outline of one of the singer's own in time and in frequency."""
        rng, own, low = self._rng, self._own(), self._band.low_hz
        length = max(32, round(len(own) * np.exp(rng.uniform(-0.3, 0.3))))
        size, width = fft.next_fast_len(max(length, len(own)), real=True), 2 * low / self._rate
        source = fft.rfft(self._source(length, 0.6 * low, 3 * low), size)
        outlines = [_smoothed(np.abs(one) ** 2, width * size) for one in (fft.rfft(own, size), source)]
        wave = fft.irfft(source * np.sqrt(outlines[0] / outlines[1]), size)[:length]
        envelope = np.sqrt(_smoothed(np.square(own, dtype=np.float64), len(own) / 8))
        return self.coloured(
            wave * np.interp(np.linspace(0, len(own), length), np.arange(len(own)), envelope), 3
        )

    def _voiced(self) -> Floats:
        low, high = self._band
        return self._shaped(self.coloured(self._source(self._length(), 0.8 * low, 0.75 * high), 6))

    def _source(self, length: int, lowest_hz: float, highest_hz: float) -> Floats:
        """A whistle, sweep or harmonic stack, clear or rough."""
        rng, places = self._rng, np.linspace(0, 1, length)
        contour = rng.choice([0.02, 0.1, 0.25]) * wobble(rng, _KNOTS, 4)
        contour = np.interp(places, _KNOTS, contour - rng.choice([0, 0, 0.3, 0.7]) * (_KNOTS - 0.5))
        jitter = rng.normal(
            0, rng.choice([0.003, 0.02, 0.06]), max(2, round(length * self._band.low_hz / self._rate))
        )
        contour += np.interp(places, np.linspace(0, 1, len(jitter)), jitter)
        cycles = np.exp(rng.uniform(np.log(lowest_hz), np.log(highest_hz)) + contour) / self._rate
        orders = np.arange(1, min(MOST_HARMONICS, int(0.5 / cycles.min()) + 1) + 1)
        sizes = np.exp(rng.normal(0, 0.6, len(orders))) / orders ** rng.uniform(0, 2)
        phases = np.outer(np.cumsum(cycles) % 1, 2 * np.pi * orders).astype(np.float32)
        wave = (np.sin(phases) * (np.outer(cycles, orders) < 0.5)) @ sizes
        return np.asarray(wave + rng.normal(0, wave.std() * 10 ** rng.uniform(-2.5, -0.3) + 1e-9, length))

    def _noisy(self) -> Floats:
        return self._shaped(self.coloured(self._rng.normal(size=self._length()), 10))

    def _compound(self) -> Floats:
        parts = [
            _normalised(self._warped() if self._rng.random() < 1 / 3 else self._voiced()) for _ in range(2)
        ]
        first, second = (part * 10 ** self._rng.uniform(-0.5, 0) for part in parts)
        return np.concatenate([first[: len(first) * 2 // 3], second[len(second) // 3 :]])

    def _shaped(self, wave: Floats) -> Floats:
        places = np.linspace(0, 1, len(wave))
        rise, fall = self._rng.uniform(0.03, 0.5, 2)
        ramps = np.minimum(1, np.minimum(places / rise, (1 - places) / fall))
        return np.asarray(wave * (0.03 + ramps) * np.exp(0.4 * wobble(self._rng, places, 5)))


def _normalised(wave: Floats) -> Samples:
    return np.asarray(wave / (np.sqrt(np.mean(np.square(wave))) + 1e-20), np.float32)


def _smoothed(powers: Floats, width: float) -> Floats:
    return np.asarray(np.abs(uniform_filter1d(powers, max(1, round(width)))) + 1e-6 * powers.mean() + 1e-30)


def _played(samples: Samples, log_speeds: Floats) -> Floats:
    """At a speed that changes along the way, as a tape would be."""
    size, finer = fft.next_fast_len(len(samples), real=True), 4
    fine = fft.irfft(fft.rfft(samples, size), finer * size)
    places = np.linspace(0, 1, max(32, round(len(samples) / np.exp(log_speeds).mean())))
    steps = np.cumsum(np.exp(np.interp(places, _KNOTS, log_speeds)))
    return np.asarray(np.interp(steps * finer * len(samples) / steps[-1], np.arange(len(fine)), fine))

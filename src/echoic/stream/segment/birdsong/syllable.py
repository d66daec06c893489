"""Describes a syllable, or its first milliseconds, from its samples alone."""

import math
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, Samples, kernel
from echoic.config.birdsong import BirdsongSettings
from echoic.detectors.regime.observations import SPECTRUM_POINTS, SPECTRUM_STEP
from echoic.stream.segment.birdsong.band import DEFAULT_HIGH_HZ, Band, listening_band
from echoic.stream.segment.birdsong.noise_floor import SILENCE_POWER
from echoic.stream.segment.birdsong.spectra import ShortTimeSpectra
from echoic.stream.segment.birdsong.syllable_pitch import PitchMeter

_BANDS = 32
_SLICES = 8
_SHAPES = (12, 8, 6, 3, 1)
"""For each cosine across time, how many cosines across frequency are kept."""
_ORDERS = [(in_time, order) for in_time, count in enumerate(_SHAPES) for order in range(count)][1:]
VECTOR_SIZE = 1 + len(_ORDERS)
_RANGE_DB = 30.0
_SHAPE_SPREAD_DB = 0.85  # Of the broadest cosine. Finer ones vary less from one rendition to the next.
_LOG_DURATION_SPREAD = 0.06


class Description(NamedTuple):
    """What is known of a syllable."""

    features: dict[str, float]
    """`duration`, `frequency_hz`, `wiener_entropy` and `level_db`."""
    vector: Floats
    """Log duration, then the shape of the spectrogram. Gain and sample rate do not change it."""
    spectrum: Floats


class SyllableDescriber:
    """Holds the tables for one sample rate, and no state: fitting and listening get the same answers."""

    def __init__(self, settings: BirdsongSettings, rate: int) -> None:
        band = listening_band(settings, rate)
        self._rate = rate
        self._pitch = PitchMeter(band, rate)
        self._spectra = ShortTimeSpectra(settings.window_s, rate)
        frequencies = self._spectra.frequencies_hz
        first = min(int(np.searchsorted(frequencies, band.low_hz)), len(frequencies) - 1)
        self._bins = first, max(first + 1, int(np.searchsorted(frequencies, band.high_hz, "right")))
        self._filters = _band_filters(band, frequencies, rate / len(self._spectra.window))
        grid = (settings.high_hz or DEFAULT_HIGH_HZ) * np.exp(
            SPECTRUM_STEP * np.arange(1 - SPECTRUM_POINTS, 1)
        )
        self._grid = np.interp(grid.clip(band.low_hz, band.high_hz), frequencies, np.arange(len(frequencies)))
        self._cosines = _cosine_basis()
        shape_spread = [_SHAPE_SPREAD_DB / math.sqrt(math.hypot(*orders)) for orders in _ORDERS]
        self.spread: Floats = np.array([_LOG_DURATION_SPREAD, *shape_spread])
        self.pitch_slope = _pitch_slope(band, self._cosines)

    def level_db(self, samples: Samples) -> float:
        """Within the band, in one window."""
        return _level_and_entropy(self._spectra.powers(samples, 1), *self._bins)[0]

    def describe(self, samples: Samples) -> Description:
        """Measure a sound of any length."""
        duration = max(1, len(samples)) / self._rate
        # Windows overlap by at least half, so that every sample counts.
        per_slice = max(1, math.ceil(2 * len(samples) / (_SLICES * len(self._spectra.window))))
        powers = self._spectra.powers(samples, _SLICES * per_slice)
        level_db, entropy = _level_and_entropy(powers, *self._bins)
        features = {
            "duration": duration,
            "frequency_hz": self._pitch.mean_hz(samples),
            "wiener_entropy": entropy,
            "level_db": level_db,
        }
        vector = np.empty(len(self.spread))
        vector[0] = math.log(duration)
        # Summed first: a larger product would wake BLAS's threads, which then spin on another core.
        slices = powers.reshape(_SLICES, per_slice, -1).sum(axis=1)
        vector[1:] = self._cosines @ _relative_levels((slices @ self._filters).ravel())
        return Description(features, vector, _spectrum(slices, self._grid))


def tilt_db(vector: Floats) -> float:
    """From the bottom of the band to the top, by the broadest cosine."""
    return -math.sqrt(8) * float(vector[1])


def band_edges(band: Band) -> Floats:
    return np.linspace(math.sqrt(band.low_hz), math.sqrt(band.high_hz), _BANDS + 2) ** 2


def _pitch_slope(band: Band, cosines: Floats) -> Floats:
    """Times a vector, this gives the vector's derivative as all of the sound's log frequencies rise."""
    patterns = cosines.reshape(-1, _SLICES, _BANDS) * (_SLICES * _BANDS)
    sliding = -np.asarray(np.gradient(patterns, np.log(band_edges(band)[1:-1]), axis=2))
    return np.pad(cosines @ sliding.reshape(len(cosines), -1).T, (1, 0))


def _band_filters(band: Band, frequencies_hz: Floats, resolution_hz: float) -> Floats:
    """Overlapping filters, one a column, evenly spaced in the square root of frequency."""
    edges = band_edges(band)
    widths = np.maximum((edges[2:] - edges[:-2]) / 2, resolution_hz)
    # Smooth bells, unlike triangles, hardly depend on where the bins of a given rate happen to fall.
    weights = np.exp(-2 * ((frequencies_hz[:, None] - edges[1:-1]) / widths) ** 2)
    weights[weights < 1e-12] = 0.0
    return np.asarray(weights / weights.sum(axis=0))


def _cosine_basis() -> Floats:
    """Rows of a two-dimensional cosine transform, without the constant row, which is the gain."""

    def cosine(order: int, length: int) -> Floats:
        wave = np.cos(np.pi * order * (np.arange(length) + 0.5) / length)
        return np.asarray(wave / math.sqrt(length * np.sum(wave**2)))

    return np.array(
        [
            np.outer(cosine(in_time, _SLICES), cosine(in_frequency, _BANDS)).ravel()
            for in_time, in_frequency in _ORDERS
        ]
    )


@kernel
def _relative_levels(band_powers: Floats) -> Floats:
    """Decibels in each slice and band, with a soft floor under the mean so that noise matters little."""
    cells, mean = np.empty(len(band_powers)), band_powers.sum() / len(band_powers) + 1e-300
    for index in range(len(cells)):
        cells[index] = 10.0 * math.log10(band_powers[index] / mean + 10.0 ** (-_RANGE_DB / 10.0))
    return cells


@kernel
def _spectrum(powers: Floats, bins: Floats) -> Floats:
    """The summed power at fractional bins, as log levels with the same soft floor."""
    summed, levels = np.zeros(powers.shape[1]), np.empty(len(bins))
    for row in range(len(powers)):
        for column in range(len(summed)):
            summed[column] += powers[row, column]
    for point, place in enumerate(bins):
        below = min(int(place), len(summed) - 2)
        levels[point] = summed[below] + (place - below) * (summed[below + 1] - summed[below])
    return _relative_levels(levels)


@kernel
def _level_and_entropy(powers: Floats, first_bin: int, end_bin: int) -> tuple[float, float]:
    """The band's level in dBFS, and the mean over windows of ln(geometric mean / arithmetic mean)."""
    total = entropy = 0.0
    bins = end_bin - first_bin
    for row in range(len(powers)):
        band = powers[row, first_bin:end_bin]
        power = 0.0
        for value in band:
            power += value
        total += power
        if power > 0.0:
            product = 1.0  # Multiplying first saves most of the logarithms.
            for value in band:
                product *= max(value * bins / power, 1e-12)
                if not 1e-200 < product < 1e200:
                    entropy += math.log(product)
                    product = 1.0
            entropy += math.log(product)
    return 10.0 * math.log10(total / len(powers) + SILENCE_POWER), entropy / (bins * len(powers))

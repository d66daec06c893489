"""The mean pitch of a syllable, from the autocorrelation of its band (Boersma's method)."""

import math

import numpy as np

from echoic.compiled import Floats, Samples, kernel
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.spectra import ShortTimeSpectra, fast_size

_WINDOWS = 5
_LOWEST_SHARE_OF_BAND = 0.7  # A harmonic stack may have its fundamental just under the band.
_PERIODS_PER_WINDOW = 3.5
_LAGS_PER_TOP_PERIOD = 5  # Enough for a parabola to find the height of a peak.
_OCTAVE_COST = 0.06  # Multiples of the period correlate as well as the period does.


class PitchMeter:
    """Measures the fundamental of a few windows, and averages them by power and periodicity."""

    def __init__(self, band: Band, rate: int) -> None:
        lowest_hz = _LOWEST_SHARE_OF_BAND * band.low_hz
        self._band = band
        self._spectra = ShortTimeSpectra(_PERIODS_PER_WINDOW / lowest_hz, rate, padding=1.3)
        frequencies = self._spectra.frequencies_hz
        self._in_band = (frequencies >= lowest_hz) & (frequencies <= band.high_hz)
        self._size = fast_size(_LAGS_PER_TOP_PERIOD * band.high_hz / frequencies[1])
        self._lag_rate = self._size * float(frequencies[1])
        window_power = np.abs(np.fft.rfft(self._spectra.window, self._spectra.size)) ** 2
        taper = np.fft.irfft(window_power, self._size)[: math.ceil(self._lag_rate / lowest_hz) + 2]
        self._taper = taper / taper[0]

    def mean_hz(self, samples: Samples) -> float:
        """The geometric mean of the pitch; the bottom of the band if nothing is periodic."""
        powers = self._spectra.powers(samples, _WINDOWS) * self._in_band
        period = _mean_period(np.fft.irfft(powers, self._size), self._taper)
        return self._lag_rate / period if period else self._band.low_hz


@kernel
def _mean_period(correlations: Floats, taper: Floats) -> float:
    total = weights = 0.0
    for row in correlations:
        best_score, best_lag, best_height = -np.inf, 0.0, 0.0
        for lag in range(2, len(taper) - 1):
            before = row[lag - 1] / taper[lag - 1]
            at = row[lag] / taper[lag]
            after = row[lag + 1] / taper[lag + 1]
            if at > 0.0 and at > before and at >= after:
                shift = 0.5 * (before - after) / (before - 2.0 * at + after)
                height = (at - 0.25 * (before - after) * shift) / row[0]
                score = min(height, 1.0) - _OCTAVE_COST * math.log2(lag + shift)
                if score > best_score:
                    best_score, best_lag, best_height = score, lag + shift, height
        if best_lag:
            weight = math.sqrt(row[0]) * best_height**2
            total += weight * math.log(best_lag)
            weights += weight
    return math.exp(total / weights) if weights else 0.0

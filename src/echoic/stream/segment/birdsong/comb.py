"""The pitch of one short window, from a comb of harmonics, or the verdict that it has none to trust."""

import math

import numpy as np

from echoic.compiled import Floats, Samples
from echoic.detectors.rules.matching import Reading
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.spectra import fast_size

WINDOW_S = 0.012
LOWEST_HZ, STEP = 300.0, 0.005
"""The window resolves no closer harmonics. Candidates are that far apart in log frequency."""
UNDER_BAND = 0.7
"""A stack may have its fundamental just under the band."""
REACH = 1.2
"""A rendition is sought within this factor of its syllable's usual pitch."""
MOST_HARMONICS, FINE = 12, np.linspace(-0.025, 0.025, 21)
COMPRESSION, LEAST_HARMONIC, RIVAL_SHARE = 0.75, 0.25, 0.85
"""Chosen on the stacks of a zebra finch and two Bengalese finches."""

Range = tuple[float, float]


def around(usual_hz: float) -> Range:
    return usual_hz / REACH, usual_hz * REACH


class Comb:
    def __init__(self, band: Band, rate: int) -> None:
        self.length = max(8, round(WINDOW_S * rate))
        self._window, self._size = np.hanning(self.length + 2)[1:-1], fast_size(8 * self.length)
        self._bins_a_hertz, self._band = self._size / rate, band
        lowest = min(max(LOWEST_HZ, UNDER_BAND * band.low_hz), band.high_hz / 2)
        self.candidates: Floats = np.exp(np.arange(math.log(lowest), math.log(band.high_hz), STEP))
        teeth = self.candidates[:, None] * np.arange(1, 2 * MOST_HARMONICS + 2) / 2
        self._teeth = np.minimum(np.rint(teeth * self._bins_a_hertz).astype(np.intp), self._size // 2)
        # Each harmonic counts against the valleys beside it, and the higher ones count less.
        on = (teeth[:, 1::2] <= band.high_hz) / np.sqrt(np.arange(1, MOST_HARMONICS + 1))
        self._weights = np.zeros(teeth.shape)
        self._weights[:, 1::2] = on
        self._weights[:, :-1:2] -= on / 2
        self._weights[:, 2::2] -= on / 2
        hertz = np.fft.rfftfreq(self._size, 1 / rate)
        self._heard = (hertz / (UNDER_BAND * band.low_hz)).clip(0, 1) ** 4
        self._in_band = (hertz >= UNDER_BAND * band.low_hz) & (hertz <= band.high_hz)
        self._hertz = hertz[self._in_band]

    def magnitudes(self, samples: Samples) -> Floats:
        """Of the window that ends with the samples."""
        last = samples[-self.length :].astype(np.float64)
        window = self._window if len(last) == self.length else np.hanning(len(last))
        return np.asarray(np.abs(np.fft.rfft((last - last.mean()) * window, self._size)) * self._heard)

    def salience(self, magnitudes: Floats, places: slice = slice(None)) -> Floats:
        """How well each candidate explains the spectrum, whatever its level."""
        levels = (magnitudes / (magnitudes.max() + 1e-30)) ** COMPRESSION
        return np.asarray((levels[self._teeth[places]] * self._weights[places]).sum(axis=1))

    def pitch(self, samples: Samples, within: Range | None = None, harmonic: int | None = None) -> Reading:
        """The fundamental. With `harmonic`, that one alone gives its last digits."""
        first, last = np.searchsorted(self.candidates, within or (0, math.inf)).tolist()
        first, last = max(0, min(first, len(self.candidates)) - 1), last + 1
        magnitudes = self.magnitudes(samples)
        scores = self.salience(magnitudes, slice(first, last))
        best = int(scores.argmax())
        if best in (0, len(scores) - 1) or scores[best] <= 0:
            return Reading(None, "no pitch lies within its band")
        is_peak = (
            (scores[1:-1] > scores[:-2])
            & (scores[1:-1] >= scores[2:])
            & (scores[1:-1] > RIVAL_SHARE * scores[best])
        )
        if np.any(np.abs(np.flatnonzero(is_peak) + 1 - best) * STEP > 0.03):
            return Reading(None, "two pitches fit")
        rough = float(self.candidates[first + best])
        numbers = np.arange(1, min(MOST_HARMONICS, int(self._band.high_hz / rough)) + 1)
        if harmonic and harmonic * rough > self._band.high_hz:
            return Reading(None, "its harmonic is above the band")
        heights = self._at(magnitudes, rough * np.exp(FINE)[:, None] * (harmonic or numbers))
        sums = heights.sum(axis=1)
        if not 0 < (top := int(sums.argmax())) < len(FINE) - 1:
            return Reading(None, "its harmonics disagree")
        before, peak, after = sums[top - 1 : top + 2]
        hz = rough * math.exp(
            FINE[top] + (FINE[1] - FINE[0]) * (before - after) / (2 * (before - 2 * peak + after))
        )
        return (
            Reading(hz)
            if self._harmonicity(magnitudes, hz) > LEAST_HARMONIC
            else Reading(None, "it is too noisy")
        )

    def _harmonicity(self, magnitudes: Floats, hz: float) -> float:
        """The share of the power that lies on the harmonics, beyond what noise would put there."""
        hertz, powers = self._hertz, magnitudes[self._in_band] ** 2
        is_near = np.abs(hertz - hz * np.maximum(1, np.rint(hertz / hz))) < np.minimum(
            1 / WINDOW_S + 0.01 * hertz, hz / 4
        )
        return float(
            (powers[is_near].sum() / (powers.sum() + 1e-30) - is_near.mean()) / (1 - is_near.mean() + 1e-9)
        )

    def _at(self, magnitudes: Floats, hertz: Floats) -> Floats:
        """A parabola through the nearest three bins."""
        places = np.minimum(hertz * self._bins_a_hertz, len(magnitudes) - 2)
        nearest = np.rint(places).astype(np.intp)
        below, at, above, off = (
            magnitudes[nearest - 1],
            magnitudes[nearest],
            magnitudes[nearest + 1],
            places - nearest,
        )
        return np.asarray(np.abs(at + off * (above - below) / 2 + off**2 * (above + below - 2 * at) / 2))

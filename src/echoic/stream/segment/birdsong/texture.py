"""Three features of Sound Analysis Pro (Tchernichovski et al. 2000), from a pair of tapers."""

import numpy as np

from echoic.compiled import Samples
from echoic.config.change import TEXTURES
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.comb import LOWEST_HZ, WINDOW_S
from echoic.stream.segment.birdsong.spectra import fast_size

HIGHEST_STACK_HZ, HOPS_A_WINDOW, FLOOR = 1830, 4, 1e-6


class Texture:
    def __init__(self, band: Band, rate: int) -> None:
        length = max(8, round(WINDOW_S * rate))
        self._tapers = np.sin(np.pi * np.outer([1, 2], np.arange(1, length + 1) / (length + 1)))
        self._size = fast_size(2 * length)
        hertz = np.fft.rfftfreq(self._size, 1 / rate)
        self._bins = (hertz >= band.low_hz) & (hertz <= band.high_hz)
        periods = np.arange(1 / HIGHEST_STACK_HZ, 1 / LOWEST_HZ, 0.25 / band.high_hz)
        self._cepstrum = np.cos(2 * np.pi * np.outer(hertz[self._bins], periods)) / max(1, self._bins.sum())

    def of(self, samples: Samples) -> dict[str, float]:
        """Over several windows these are means by power, and amplitude modulation has no sign."""
        length = self._tapers.shape[1]
        padded = np.pad(samples - samples.mean(), (max(0, length - len(samples)), 0))
        windows = np.lib.stride_tricks.sliding_window_view(padded, length)[:: length // HOPS_A_WINDOW]
        even, odd = np.fft.rfft(windows * self._tapers[:, None], self._size)[..., self._bins]
        product, powers = even * odd.conj(), np.abs(even) ** 2
        total = (powers + np.abs(odd) ** 2).sum(axis=1) + 1e-30
        angles = np.degrees(np.arctan2(np.abs(product.real).max(axis=1), np.abs(product.imag).max(axis=1)))
        rises = -2 * product.real.sum(axis=1) / total
        levels = np.log(powers / total[:, None] + FLOOR)
        # Not a matrix product, which would wake BLAS's threads.
        ripples = np.einsum("wb,bp->wp", levels - levels.mean(axis=1, keepdims=True), self._cepstrum)
        values = angles, rises if len(windows) == 1 else np.abs(rises), ripples.max(axis=1)
        return {
            name: float(np.average(own, weights=total)) for name, own in zip(TEXTURES, values, strict=True)
        }

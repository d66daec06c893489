"""Spectrograms for people to look at."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.stream.segment.registry import kind_of

ROWS = 128


class Spectrogram:
    """`ROWS` frequencies from 0 Hz, `row_hz` apart, and a column every `hop` samples."""

    def __init__(self, settings: Settings, rate: int, hop_seconds: float) -> None:
        top = kind_of(settings).display_top_hz(settings)
        self.window = round(ROWS * rate / min(top, rate / 2))
        self.hop, self.row_hz = max(1, round(hop_seconds * rate)), rate / self.window
        self._taper = (np.hanning(self.window) * 4 / self.window).astype(np.float32)

    def decibels(self, samples: Samples) -> Samples:
        """By column, then row. A full-scale sine is at 0."""
        if len(samples) < self.window:
            return np.zeros((0, ROWS), np.float32)
        frames = sliding_window_view(np.clip(np.nan_to_num(samples), -8, 8), self.window)[:: self.hop]
        levels: Samples = 20 * np.log10(np.abs(np.fft.rfft(frames * self._taper)[:, :ROWS]) + 1e-7)
        return levels

"""The labels of tones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.config.segmenters import ToneSettings
from echoic.events import NOISE
from echoic.stream.segment.pitch import hertz, semitones

MOST_NEW_TONES = 2000


class TonePool:
    """Names frequencies. One that matches none so far gets a label of its own."""

    def __init__(self, settings: ToneSettings) -> None:
        self._tolerance = settings.tolerance_cents / 100
        self._pitches = np.array([semitones(frequency) for frequency in settings.frequencies])
        self._labels = [str(place) for place in range(len(self._pitches))]
        self._limit = len(self._labels) + MOST_NEW_TONES

    def state(self) -> dict[str, Any]:
        """The tones outside the pool."""
        first = self._limit - MOST_NEW_TONES
        return {"format": 1, "new_tones": self._pitches[first:].copy()}

    def restore(self, state: Mapping[str, Any]) -> None:
        for pitch in SavedArrays(state, "tone pool's", 1).floats("new_tones", (None,), -100, 300).tolist():
            self.label(pitch)

    def label(self, pitch: float) -> str:
        distances = np.abs(self._pitches - pitch)
        if len(distances) and distances[nearest := int(distances.argmin())] <= self._tolerance:
            return self._labels[nearest]
        if len(self._labels) == self._limit:
            return NOISE
        self._pitches = np.append(self._pitches, pitch)
        self._labels.append(f"{hertz(pitch):.0f}Hz")
        return self._labels[-1]

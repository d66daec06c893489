"""Ways of hearing a note, after Conklin and Witten (1995)."""

import math
from collections.abc import Mapping
from fractions import Fraction

from echoic.stream.segment.pitch import chord_label

RATIOS = {
    math.log(Fraction(ratio)): ratio
    for ratio in ("1/8", "1/6", "1/4", "1/3", "1/2", "2/3", "1/1", "3/2", "2/1", "3/1", "4/1", "6/1", "8/1")
}
"""Inter-onset ratios are rounded to the nearest of these, so that a played rhythm can repeat."""
ALPHABET_SIZES = {
    "pitch": 128,
    "pitch_class": 12,
    "interval": 49,
    "contour": 3,
    "ioi_ratio": len(RATIOS),
    "chord": 48,
}
"""To start with. An alphabet grows when more labels appear."""


class Viewpoints:
    def __init__(self) -> None:
        self.end_context()

    def end_context(self) -> None:
        self._pitch: int | None = None
        self._time: float | None = None
        self._interval: float | None = None

    def of(self, label: str, time: float, features: Mapping[str, float]) -> dict[str, str]:
        """A table has no features, so there a label that is a whole number is the pitch."""
        pitch = round(features["pitch"]) if "pitch" in features else int(label) if label.isdecimal() else None
        labels: dict[str, str] = {}
        if pitch is not None:
            chord = chord_label(features.get("bass", pitch), features.get("pitch_classes", 1 << pitch % 12))
            labels |= {"pitch": str(pitch), "pitch_class": str(pitch % 12), "chord": chord}
            if self._pitch is not None:
                step = pitch - self._pitch
                labels |= {"interval": str(step), "contour": "up" if step > 0 else "down" if step else "same"}
        interval = None if self._time is None else time - self._time
        if interval and self._interval and interval > 0 < self._interval:
            ratio = math.log(interval / self._interval)
            labels["ioi_ratio"] = RATIOS[min(RATIOS, key=lambda simple: abs(simple - ratio))]
        self._pitch, self._time, self._interval = pitch, time, interval
        return labels

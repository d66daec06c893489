"""Views of a sound whose categories are learned from the stream. Each is named for its first member."""

from collections.abc import Collection
from typing import NamedTuple


class Scale(NamedTuple):
    unit: str
    share: float
    margin: float
    """A value belongs to a category if it is within this, and that share, of it."""


SCALES = {
    "duration": Scale("ms", 0.12, 4.0),
    "level": Scale("dB", 0.0, 2.5),
    "timing": Scale("ms", 0.08, 2.0),
}
FIRST_SIZE = 4


def category(view: str, value: float, known: Collection[str]) -> str:
    unit, share, margin = SCALES[view]
    centres = {float(label.removesuffix(unit)): label for label in known}
    nearest = min(centres, key=lambda centre: abs(centre - value), default=None)
    if nearest is not None and abs(nearest - value) <= margin + share * abs(nearest):
        return centres[nearest]
    return f"{round(value)}{unit}"

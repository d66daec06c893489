"""Conversions between hertz and MIDI note numbers."""

import math

CONCERT_A = 440.0


def semitones(frequency: float, tuning: float = CONCERT_A) -> float:
    """The MIDI note number of a frequency, with its fraction."""
    return 69 + 12 * math.log2(frequency / tuning)


def hertz(note: float, tuning: float = CONCERT_A) -> float:
    return tuning * math.exp2((note - 69) / 12)

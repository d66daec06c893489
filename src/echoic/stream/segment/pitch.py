"""Hertz, MIDI note numbers and the names of chords."""

import math

CONCERT_A = 440.0


def semitones(frequency: float, tuning: float = CONCERT_A) -> float:
    """The MIDI note number of a frequency, with its fraction."""
    return 69 + 12 * math.log2(frequency / tuning)


def hertz(note: float, tuning: float = CONCERT_A) -> float:
    return tuning * math.exp2((note - 69) / 12)


def chord_label(bass: float, pitch_classes: float) -> str:
    """The bass's pitch class, then all (a bit each in `pitch_classes`): C major over E is `4:0,4,7`."""
    return f"{int(bass) % 12}:" + ",".join(str(step) for step in range(12) if int(pitch_classes) >> step & 1)


NOTE_LABELS = (r"\d|[1-9]\d|1[01]\d|12[0-7]", "MIDI note numbers, such as 60 for C4")
CHORD_LABELS = (r"\d+:\d+(,\d+)*", "a bass and pitch classes, such as 4:0,4,7")
"""A pattern, and the same in words."""

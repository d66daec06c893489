"""Tells, by level alone, when the nearest singer sings and when only the room is heard."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from echoic.blocks import Row
from echoic.compiled import Floats
from echoic.formats.snippets import Span
from echoic.offline.fit.corpus import Recording
from echoic.offline.fit.material import LONGEST_WINDOWS

PHRASE_WINDOWS, STEP_WINDOWS = 190, 10
"""Loudness is the highest level in about a phrase: for finches, 1.5 s."""
SURELY_NEAR_DB, SURELY_FAR_DB = 7.0, 12.0
"""Under the loud phrases. The line between the singer and the room lies between the two."""
MARGINS_WINDOWS, WANTED_WINDOWS, SHORTEST_WINDOWS = (700, 375, 190), 3000, 60
"""Faint introductory notes may come seconds before the loud ones, so the room is taken from as far off as
leaves enough of it: for finches, 5.6 s and 24 s. Chosen on three Bengalese finches."""


class Nearness(NamedTuple):
    loud: dict[Path, list[Row]]
    """Sounds that only the nearest singer can have made."""
    away: list[Span]
    """Stretches far from any that it may have made."""
    crowding: float
    """Sounds a second in those."""


def nearness_of(heard: Sequence[Recording], window_s: float) -> Nearness:
    loudness = np.concatenate([_loudness(recording, STEP_WINDOWS * window_s) for recording in heard])
    loudness = loudness[np.isfinite(loudness)]
    top = float(np.percentile(loudness, 90))
    line = min(max(_divide(loudness), top - SURELY_FAR_DB), top - SURELY_NEAR_DB)
    for margin in MARGINS_WINDOWS:
        away = [part for recording in heard for part in _away(recording, line, margin * window_s, window_s)]
        if (seconds := sum(span.end - span.start for span, _ in away)) >= WANTED_WINDOWS * window_s:
            break
    loud = {recording.path: rows for recording in heard if (rows := _above(recording, top - SURELY_NEAR_DB))}
    return Nearness(loud, [span for span, _ in away], sum(count for _, count in away) / (seconds + 1))


def _above(recording: Recording, level_db: float) -> list[Row]:
    sounds = (sound for sound in recording.sounds if sound.features["level_db"] > level_db)
    return [Row(sound.onset, sound.offset, "song") for sound in sounds]


def _away(recording: Recording, line_db: float, margin: float, window_s: float) -> Iterator[tuple[Span, int]]:
    """Each with its number of sounds."""
    rows, onsets = _above(recording, line_db), [sound.onset for sound in recording.sounds]
    starts, ends = (
        [0.0, *(row.end + margin for row in rows)],
        [*(row.onset - margin for row in rows), recording.seconds],
    )
    for start, end in zip(starts, ends, strict=True):
        if end - start > SHORTEST_WINDOWS * window_s:
            span = Span(str(recording.path), start, min(end, start + 3 * LONGEST_WINDOWS * window_s))
            yield span, bisect(onsets, span.end) - bisect(onsets, span.start)


def _loudness(recording: Recording, step: float) -> Floats:
    levels = np.full(int(recording.seconds / step) + 1, -np.inf)
    for sound in recording.sounds:
        levels[int(sound.onset / step)] = max(levels[int(sound.onset / step)], sound.features["level_db"])
    return maximum_filter1d(levels, PHRASE_WINDOWS // STEP_WINDOWS)


def _divide(values: Floats) -> float:
    """Where two groups are tightest (Otsu 1979)."""
    ordered, below = np.sort(values), np.arange(1, len(values) + 1)
    between = np.cumsum(ordered - ordered.mean()) ** 2 / (below * (len(values) + 1 - below))
    return float(ordered[between.argmax()])

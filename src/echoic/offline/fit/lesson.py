"""Turns excerpts and their rows into what the ear should make of each moment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from echoic.compiled import Floats, Samples
from echoic.events import NOISE
from echoic.offline.fit.material import Excerpt
from echoic.offline.fit.track import DOUBTFUL_BACKGROUND, MARK, Scale, Track
from echoic.offline.scoring.measures import in_bouts

HELD_OUT_EVERY, EDGE_FRAMES, UNBROKEN_FRAMES = 7, 6, 251
AUDIBLE, STRAY_FRAMES, CROWDED, STRAY_DOUBT = 4.0, 51, 0.5, 0.3
"""What is audible between bouts, at so many times the floor's power, is not taught: people leave calls
unlabelled. But where it fills that share of the time, and nothing else shows the place, it is background."""
THOROUGH, NEARBY_FRAMES = 0.6, 501
"""Annotations that cover this share of the loud frames around them have left out no syllable."""


class Lesson(NamedTuple):
    song: Track
    """With the singer's syllables at a power of 1, as is the next."""
    room: Samples
    held_from: int
    """The song from this sample on is held out."""
    names: list[str]
    power: float
    scale: Scale


def lesson_of(
    excerpts: Sequence[Excerpt],
    room: Samples,
    scale: Scale,
    doubt: float,
    gap_doubt: float = 0.0,
    *,
    holds_out: bool = True,
) -> Lesson:
    """`doubt` is the chance that a row is wrong, and `gap_doubt` that a gap between rows hides a syllable."""
    names = sorted({row.label for excerpt in excerpts for row in excerpt.rows} - {NOISE})
    levels = [scale.powers(excerpt.samples).mean(axis=1) for excerpt in excerpts]
    syllables = [
        part
        for level, excerpt in zip(levels, excerpts, strict=True)
        for row in excerpt.rows
        if row.label != NOISE and len(part := level[_frames(row.onset, row.end, scale)])
    ]
    power = max(float(np.concatenate(syllables).mean()), 1e-20)
    faint = float(np.percentile([part.max() for part in syllables], 5)) / 2
    between = [
        ~_in_bouts(excerpt, len(level), scale) for level, excerpt in zip(levels, excerpts, strict=True)
    ]
    audible = min(faint, AUDIBLE * float(np.percentile(np.concatenate(levels), 10)))
    strays, stray_doubt = _strays(levels, between, audible), 1.0
    if not len(room) and np.concatenate(strays).sum() > CROWDED * np.concatenate(between).sum():
        strays, stray_doubt = _strays(levels, between, faint), STRAY_DOUBT
    if gap_doubt:
        strays, stray_doubt = [_gaps(excerpt, scale) for excerpt in excerpts], gap_doubt
    gain = np.float32(power**-0.5)
    tracks = [
        Track(gain * excerpt.samples, _marks(excerpt, stray, names, scale, doubt, stray_doubt))
        for stray, excerpt in zip(strays, excerpts, strict=True)
    ]
    held = (
        range(min(HELD_OUT_EVERY, len(tracks)) - 1, len(tracks), HELD_OUT_EVERY)
        if holds_out and len(tracks) > 2
        else ()
    )
    taught = [track for place, track in enumerate(tracks) if place not in held]
    song = Track.joined([*taught, *(tracks[place] for place in held)])
    return Lesson(song, gain * room, sum(len(track.samples) for track in taught), names, power, scale)


def clarity_of(excerpts: Sequence[Excerpt], scale: Scale) -> tuple[float, float]:
    """The level of the gaps around the rows, in dB of their own; and the share of them in unbroken sound."""
    levels, covered, nearby = _surroundings(excerpts, scale)
    quiet_db = float(10 * np.log10(np.percentile(levels[nearby], 20) / levels[covered].mean() + 1e-20))
    audible = levels > AUDIBLE * np.percentile(levels, 5)
    unbroken = maximum_filter1d(minimum_filter1d(audible, UNBROKEN_FRAMES), UNBROKEN_FRAMES)
    return quiet_db, float(unbroken[covered].mean())


def _surroundings(
    excerpts: Sequence[Excerpt], scale: Scale
) -> tuple[Samples, NDArray[np.bool_], NDArray[np.bool_]]:
    levels = np.concatenate([scale.powers(excerpt.samples).mean(axis=1) for excerpt in excerpts])
    covered = np.concatenate([_covered(excerpt, scale) for excerpt in excerpts])
    return levels, covered, maximum_filter1d(covered, NEARBY_FRAMES)


def is_thorough(excerpts: Sequence[Excerpt], scale: Scale) -> bool:
    levels, covered, nearby = _surroundings(excerpts, scale)
    if not covered.any():
        return False
    loud = (levels > np.median(levels[covered])) & nearby
    return bool(np.sum(loud & covered) >= THOROUGH * loud.sum())


def _frames(onset: float, offset: float, scale: Scale) -> slice:
    first, last = (
        max(0, round((time * scale.rate - scale.window / 2) / scale.hop)) for time in (onset, offset)
    )
    return slice(first, last)


def _covered(excerpt: Excerpt, scale: Scale) -> NDArray[np.bool_]:
    covered = np.zeros(max(0, int((len(excerpt.samples) - scale.window) / scale.hop) + 1), bool)
    for row in excerpt.rows:
        covered[_frames(row.onset, row.end, scale)] = True
    return covered


def _gaps(excerpt: Excerpt, scale: Scale) -> NDArray[np.bool_]:
    """Without their edges, which show where syllables begin and end."""
    return ~maximum_filter1d(_covered(excerpt, scale), 2 * EDGE_FRAMES + 1)


def _in_bouts(excerpt: Excerpt, frames: int, scale: Scale) -> NDArray[np.bool_]:
    return in_bouts((scale.window / 2 + scale.hop * np.arange(frames)) / scale.rate, excerpt.rows)


def _strays(
    levels: Sequence[Samples], between: Sequence[NDArray[np.bool_]], least: float
) -> list[NDArray[np.bool_]]:
    return [
        maximum_filter1d(level > least, STRAY_FRAMES) & out
        for level, out in zip(levels, between, strict=True)
    ]


def _marks(
    excerpt: Excerpt,
    stray: NDArray[np.bool_],
    names: list[str],
    scale: Scale,
    doubt: float,
    stray_doubt: float,
) -> NDArray[np.void]:
    rows, rate = excerpt.rows, scale.rate
    marks = [
        (
            row.onset * rate,
            row.end * rate,
            *((DOUBTFUL_BACKGROUND, 1.0) if row.label == NOISE else (names.index(row.label), doubt)),
        )
        for row in rows
    ]
    centres: Floats = scale.window / 2 + scale.hop * np.arange(len(stray) + 1)
    for first, last in np.flatnonzero(np.diff(stray, prepend=False, append=False)).reshape(-1, 2):
        marks.append((centres[first], centres[last], DOUBTFUL_BACKGROUND, stray_doubt))
    ordered = np.array(sorted(marks), MARK)
    ordered["last"] = np.minimum(ordered["last"], np.append(ordered["first"][1:], len(excerpt.samples)))
    return np.asarray(ordered[ordered["last"] - ordered["first"] > scale.hop])

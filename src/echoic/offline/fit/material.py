"""The sound that an ear is taught with: excerpts of song, and of the place without it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import resample_poly

from echoic.blocks import Row
from echoic.compiled import Floats, Samples
from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.formats.snippets import Snippet, Span, read_snippets
from echoic.offline.fit.corpus import open_audio
from echoic.offline.fit.track import Scale
from echoic.offline.scoring.measures import onsets_of
from echoic.stream.segment.birdsong.band import listening_band

MOST_SONG_SAMPLES, MOST_ROOM_SAMPLES = 15_000_000, 8_000_000
"""At the teaching rate: for finches, over twelve minutes and over six."""
MARGIN_WINDOWS, LONGEST_WINDOWS = 375, 2500
"""Around and within an excerpt: for finches, 3 s and 20 s."""
RATE_OVER_BAND = 2.75
"""Room for the band at the lowest pitch that is taught, below the resampler's own filter."""


class Excerpt(NamedTuple):
    samples: Samples
    rows: list[Row]


def scale_of(paths: Sequence[Path], settings: Settings) -> Scale:
    bands = set()
    for path in paths:
        with open_audio(path, settings) as source:
            bands.add(listening_band(settings.birdsong, source.origin.rate))
    if len(bands) > 1:
        raise InputError(
            "the recordings' sample rates carry different bands: set birdsong.high_hz to fit all"
        )
    (band,) = bands
    return Scale(band, settings.birdsong.window_s, 1000 * math.ceil(RATE_OVER_BAND * band.high_hz / 1000))


def excerpts_of(rows: Mapping[Path, Sequence[Row]], settings: Settings, scale: Scale) -> list[Excerpt]:
    """Around the rows, as far as there is room. Each recording has its share of that, if it can use it."""
    excerpts, room = list[Excerpt](), float(MOST_SONG_SAMPLES)
    share = max(room / max(1, len(rows)), 1.5 * LONGEST_WINDOWS * scale.window_s * scale.rate)
    for path, own in rows.items():
        groups = list(_groups(str(path), own, scale.window_s))
        wanted = sum(span.end - span.start for span, _ in groups) * scale.rate
        groups = groups[:: math.ceil(wanted / share) or 1]
        snippets = read_snippets([span for span, _ in groups], settings.input)
        for span, inside in groups:
            if span in snippets and room > 0:
                samples = _prepared(snippets[span], scale.rate)
                moved = [Row(row.onset - span.start, row.end - span.start, row.label) for row in inside]
                if moved := [row for row in moved if row.onset * scale.rate < len(samples)]:
                    excerpts.append(Excerpt(samples, moved))
                    room -= len(samples)
        if room <= 0:
            break
    return excerpts


def beginnings_of(paths: Sequence[Path], scale: Scale) -> list[Span]:
    """Each recording's share of the room that is kept."""
    share = max(MOST_ROOM_SAMPLES / scale.rate / max(1, len(paths)), LONGEST_WINDOWS * scale.window_s)
    return [Span(str(path), 0.0, share) for path in paths]


def room_of(spans: Sequence[Span], settings: Settings, scale: Scale) -> Samples:
    """End to end, as far as there is room."""
    pieces, left = [np.zeros(0, np.float32)], float(MOST_ROOM_SAMPLES)
    for _, group in groupby(spans, lambda span: span.source):
        own = list(group)
        sizes = np.cumsum([0.0, *((span.end - span.start) * scale.rate for span in own[:-1])])
        for snippet in read_snippets(own[: np.searchsorted(sizes, left)], settings.input).values():
            pieces.append(_prepared(snippet, scale.rate))
            left -= len(pieces[-1])
    return np.concatenate(pieces)


def _groups(source: str, rows: Sequence[Row], window_s: float) -> Iterator[tuple[Span, Sequence[Row]]]:
    """Rows that lie close together, with the margin that belongs to no other."""
    margin, longest = MARGIN_WINDOWS * window_s, LONGEST_WINDOWS * window_s
    onsets, ends = onsets_of(rows), np.array([row.end for row in rows])
    gaps: Floats = np.append(onsets[1:] - ends[:-1], np.inf)
    first, start = 0, max(0.0, onsets[0] - margin)
    while first < len(rows):
        reach = max(first + 1, int(np.searchsorted(onsets, onsets[first] + longest)))
        if len(far := np.flatnonzero(gaps[first:reach] > 2 * margin)):
            last = first + int(far[0])
        else:
            middle = (first + reach) // 2
            last = middle + int(gaps[middle:reach].argmax())
        yield (
            Span(source, start, float(ends[last] + min(margin, max(gaps[last], 0) / 2))),
            rows[first : last + 1],
        )
        first = last + 1
        start = float(onsets[first] - min(margin, max(gaps[last], 0) / 2)) if first < len(rows) else 0.0


def _prepared(snippet: Snippet, rate: int) -> Samples:
    """A snippet is padded with zeros past its recording's end, which is no silence of the place."""
    samples = np.nan_to_num(np.trim_zeros(snippet.samples, "b"), posinf=0, neginf=0).clip(-8, 8)
    if not len(samples):
        return samples
    samples = np.pad(samples - np.median(samples), (0, 0 if len(samples) == len(snippet.samples) else 8))
    return np.asarray(resample_poly(samples, rate, snippet.rate), np.float32)

"""The report's figures."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from dateutil.tz import tzlocal
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.display.spectrogram import ROWS, Spectrogram
from echoic.events import Surprise
from echoic.formats.snippets import Snippet, Span
from echoic.offline.report.summary import EXAMPLES, Summary
from echoic.plots import transitions
from echoic.plots.colours import BLUE, GREY, PALE_BLUE, VERMILION
from echoic.plots.sequence import ends, roll

WIDTH = 11.0
MARGIN_SECONDS, LONGEST_EXAMPLE, LONGEST_EXCERPT = 0.02, 0.5, 8.0
RANGE_DB = 60
BINS, HOUR = 300, 3600


def span_of(sounds: Sequence[Surprise], longest: float) -> Span:
    start = sounds[0].onset - MARGIN_SECONDS
    return Span(sounds[0].source, start, min(ends(sounds)[-1] + MARGIN_SECONDS, start + longest))


def _panel(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _spectrogram(axes: Axes, snippet: Snippet, start: float, settings: Settings) -> None:
    view = Spectrogram(settings, snippet.rate, max(0.001, len(snippet.samples) / snippet.rate / 1500))
    levels = view.decibels(np.pad(snippet.samples, view.window // 2))
    extent = start, start + len(snippet.samples) / snippet.rate, 0, ROWS * view.row_hz / 1000
    top = float(levels.max())
    axes.imshow(
        levels.T, "Greys", aspect="auto", origin="lower", extent=extent, vmin=top - RANGE_DB, vmax=top
    )
    axes.set_ylabel("Frequency (kHz)")


def excerpt(sounds: Sequence[Surprise], snippet: Snippet | None, settings: Settings) -> Figure:
    figure, axes = _panel(2.4)
    span = span_of(sounds, LONGEST_EXCERPT)
    if snippet:
        _spectrogram(axes, snippet, span.start, settings)
    else:
        roll(axes, sounds)
    above, free = axes.get_xaxis_transform(), -np.inf
    for sound, end in zip(sounds, ends(sounds), strict=True):
        colour = BLUE if sound.ppm else GREY
        axes.plot(
            [sound.onset, min(end, span.end)],
            [1.03] * 2,
            color=colour,
            lw=3,
            transform=above,
            clip_on=False,
            solid_capstyle="butt",
        )
        if sound.onset >= free:
            axes.text(sound.onset, 1.07, sound.label[:12], transform=above, fontsize=9, parse_math=False)
            free = sound.onset + len(sound.label[:12]) * (span.end - span.start) / 125
    axes.set(xlabel="Time (s)", xlim=(span.start, span.end))
    return figure


def gallery_row(snippets: Sequence[Snippet], slot_seconds: float, settings: Settings) -> Figure:
    """Every row has the same scale of time, so that durations can be compared by eye."""
    figure = Figure((WIDTH, 1.5))
    axes = figure.add_axes((0.05, 0.3, 0.94, 0.66))
    for place, snippet in enumerate(snippets):
        _spectrogram(axes, snippet, place * slot_seconds, settings)
    axes.set(xlim=(0, EXAMPLES * slot_seconds), xlabel="Time (s)", ylabel="kHz")
    return figure


def graph(summary: Summary) -> Figure:
    figure, axes = _panel(6.5, 6.5)
    transitions(axes, summary.transitions)
    return figure


def surprise_over_time(summary: Summary) -> Figure:
    figure, axes = _panel(2.8)
    times, bits = np.array(summary.times), np.array(summary.bits)
    edges = np.histogram_bin_edges(times, min(BINS, max(1, len(times) // 5)))
    counts = np.histogram(times, edges)[0]
    means = np.histogram(times, edges, weights=bits)[0] / np.where(counts, counts, np.nan)
    axes.plot(
        _placed(summary, (edges[1:] + edges[:-1]) / 2), means, ".-", color=BLUE, lw=1, ms=3, label="mean"
    )
    for place, (time, _) in enumerate(summary.changes):
        axes.axvline(_placed(summary, [time])[0], color=VERMILION, label=None if place else "change")
    for place, (time, gap) in enumerate(summary.gaps):
        start, end = _placed(summary, [time, time + gap.offset - gap.onset])
        axes.axvspan(start, end, color=GREY, alpha=0.3, label=None if place else "gap")
    axes.set(ylabel="Surprise (bits)", ylim=(0, None))
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    _label_time(axes, summary)
    return figure


def by_hour(summary: Summary) -> Figure:
    figure, axes = _panel(2.4)
    times = np.array(summary.times)
    start = times.min()
    first = (
        datetime.fromtimestamp(start).replace(minute=0, second=0, microsecond=0).timestamp()
        if summary.dated
        else 0
    )
    counts = np.bincount(((times - min(first, start)) // HOUR).astype(int))
    edges = _placed(summary, first + HOUR * np.arange(len(counts) + 1))
    axes.stairs(counts, edges, fill=True, facecolor=PALE_BLUE, edgecolor=BLUE, linewidth=1)
    axes.set_ylabel("Sounds an hour")
    _label_time(axes, summary)
    return figure


def _placed(summary: Summary, times: ArrayLike) -> Floats:
    """As matplotlib's days since 1970, or as minutes."""
    return np.asarray(times, np.float64) / (86_400 if summary.dated else 60)


def _label_time(axes: Axes, summary: Summary) -> None:
    if summary.dated:
        locator = AutoDateLocator(tzlocal())  # type: ignore[no-untyped-call]
        formatter = ConciseDateFormatter(locator, tzlocal())  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=formatter)
    axes.set_xlabel("Local time" if summary.dated else "Time along the recordings (min)")

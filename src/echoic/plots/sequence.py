"""Sounds along time."""

import math
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes

from echoic.detectors.mann_whitney import MannWhitney
from echoic.events import Change, Event, Surprise
from echoic.plots.colours import BLUE, GREY, VERMILION

USUAL_LENGTH = 0.25


def trial(axes: Sequence[Axes], events: Iterable[Event], arl0: float = 10_000, startup: int = 20) -> None:
    """Tones, information content and the Mann-Whitney statistic on three axes, with each change marked."""
    tones, surprise, statistic = axes
    events = list(events)
    sounds = [event for event in events if isinstance(event, Surprise) and event.ppm]
    onsets, bits = [sound.onset for sound in sounds], [s.ppm.information_content for s in sounds if s.ppm]
    roll(tones, sounds)
    for panel in (surprise, statistic):
        if not panel.get_shared_x_axes().joined(panel, tones):
            panel.sharex(tones)
    surprise.plot(onsets, bits, ".-", color=BLUE, linewidth=0.8, markersize=3)
    surprise.set_ylabel("Information\ncontent (bits)")
    test, statistics, thresholds = MannWhitney(arl0, startup), [], []
    for value in bits:
        reading = test.update(value) or test
        statistics.append(reading.statistic)
        thresholds.append(reading.threshold if math.isfinite(reading.threshold) else math.nan)
    statistic.plot(onsets, statistics, color=BLUE, label="statistic")
    statistic.plot(onsets, thresholds, "--", color=VERMILION, label="threshold")
    statistic.set(xlabel="Time (s)", ylabel="Mann-Whitney (z)")
    statistic.legend(loc="lower left", ncols=2, fontsize="small")
    for change in (event for event in events if isinstance(event, Change)):
        for panel in axes:
            panel.axvspan(change.change_onset, change.onset, color=VERMILION, alpha=0.15, linewidth=0)
            panel.axvline(change.onset, color=VERMILION)


def roll(axes: Axes, sounds: Sequence[Surprise]) -> None:
    """Each sound as a bar, at its pitch if all have one and otherwise at its label."""
    heights = [sound.features.get("frequency_hz", 0.0) for sound in sounds]
    if all(heights):
        axes.set_ylabel("Frequency (Hz)")
    else:
        names = sorted({sound.label for sound in sounds})
        heights = [names.index(sound.label) for sound in sounds]
        axes.set_yticks(range(len(names)), names, parse_math=False)
        axes.set_ylabel("Label")
    colours = [BLUE if sound.ppm else GREY for sound in sounds]
    axes.hlines(heights, [sound.onset for sound in sounds], ends(sounds), colours, linewidth=3)


def ends(sounds: Sequence[Surprise]) -> list[float]:
    """A sound that was reported while it sounded is drawn almost up to the next."""
    following = [sound.onset for sound in sounds[1:]]
    following.append(2 * sounds[-1].onset - sounds[-2].onset if following else math.inf)
    return [
        sound.offset or sound.onset + 0.85 * min(after - sound.onset, USUAL_LENGTH)
        for sound, after in zip(sounds, following, strict=False)
    ]

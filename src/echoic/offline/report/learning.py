"""The figure of a learning experiment, for each rule."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure

from echoic.offline.learning import Day, Learning, percent_a_day
from echoic.offline.report.figures import WIDTH
from echoic.offline.report.layout import heading, image, paragraph, table
from echoic.plots.colours import BLUE, GREY, VERMILION

MOST_TICKS = 12
COLUMNS = {
    "day": "Day",
    "matches": "Matches",
    "measured": "Measured",
    "mean": "Mean",
    "sd": "SD",
    "limit": "Threshold",
    "triggers": "Triggers",
    "catch_trials": "Catch trials",
    "compared": "Had a limit",
    "hit_rate": "Hit rate",
    "actions_not_delivered": "Actions not delivered",
    "contexts": "Contexts",
    "branch_probability": "Branch taken",
}
SHARES = ("hit_rate", "branch_probability")


def learning_sections(learning: Learning) -> Iterator[str]:
    for (name, feature), group in groupby(learning.days(), lambda day: (day.rule, day.feature or "value")):
        days = list(group)
        yield heading(f"Rule {name}, by day")
        if (slope := percent_a_day(days)) is not None:
            yield paragraph(f"Its mean {feature} moved by {slope:+.2f}% a day.")
        shown = [key for key in COLUMNS if any(getattr(day, key) is not None for day in days)]
        if (dated := [day for day in days if day.day]) and {"mean", "branch_probability"} & set(shown):
            yield image(_figure(dated, feature), "The feature, threshold, hit rate and branch by day")
        yield table(
            [COLUMNS[key] for key in shown],
            ([_cell(key, getattr(day, key)) for key in shown] for day in days),
        )


def _cell(key: str, value: object) -> object:
    if isinstance(value, float):
        return f"{value:.1%}" if key in SHARES else f"{value:.5g}"
    return "" if value is None else value


def _figure(days: Sequence[Day], feature: str) -> Figure:
    def column(key: str) -> np.ndarray:
        return np.array([getattr(day, key) for day in days], float)

    places = np.array([day.day.toordinal() for day in days if day.day])
    titles = {"mean": feature, "hit_rate": "Hit rate", "branch_probability": "Branch taken"}
    keys = [key for key in titles if not np.isnan(column(key)).all()]
    heights = [3.0 if key == "mean" else 1.7 for key in keys]
    figure = Figure((WIDTH, 0.5 + sum(heights)), layout="constrained")
    panels = figure.subplots(len(keys), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for key, axes in zip(keys, panels, strict=True):
        if key == "mean":
            axes.errorbar(
                places, column(key), column("sd"), fmt="o-", color=BLUE, capsize=3, label="mean and SD"
            )
            axes.hlines(column("limit"), places - 0.4, places + 0.4, color=VERMILION, label="threshold")
            axes.plot(places + 0.1, column("catch_mean"), "D", color=GREY, mfc="none", label="catch trials")
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        elif key == "hit_rate":
            axes.plot(places, column(key), "o-", color=VERMILION)
        else:
            axes.plot(places, column(key), "o-", color=BLUE)
            axes.vlines(places, column("branch_low"), column("branch_high"), color=BLUE, label="95% interval")
            axes.legend(frameon=False)
        axes.set(ylabel=titles[key], ylim=None if key == "mean" else (-0.05, 1.05))
    step = 1 + len(days) // MOST_TICKS
    panels[-1].set_xticks(places[::step], [str(day.day) for day in days[::step]])
    return figure

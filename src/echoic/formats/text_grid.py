"""Praat's TextGrid."""

from collections.abc import Sequence
from pathlib import Path

from echoic.blocks import Row
from echoic.errors import InputError
from echoic.formats.file_view import read_at

BINARY = b"ooBinaryFile"


def read_text_grid(path: Path, chosen: str | None) -> list[Row]:
    from praatio import textgrid

    if read_at(path, 0, len(BINARY)) == BINARY:
        raise InputError("it is a binary TextGrid: in Praat, save it as a text file")
    tiers = textgrid.openTextgrid(
        str(path), includeEmptyIntervals=False, reportingMode="silence", duplicateNamesMode="rename"
    ).tiers
    if chosen:
        fitting = [tier for tier in tiers if tier.name.casefold() == chosen.casefold()]
        fitting = fitting or [tier for number, tier in enumerate(tiers, 1) if str(number) == chosen]
    else:
        fitting = [tier for tier in tiers if tier.entries]
        fitting = [tier for tier in fitting if tier.name.lower().startswith("syl")] or fitting
        fitting = [tier for tier in fitting if isinstance(tier, textgrid.IntervalTier)] or fitting
    if len(fitting) > 1 or (chosen and not fitting):
        names = ", ".join(f"{number} ({tier.name})" for number, tier in enumerate(tiers, 1))
        problem = "several tiers could hold the labels" if fitting else f"it has no tier {chosen}"
        raise InputError(f"{problem}: set input.tier, and choose from {names}")
    entries = fitting[0].entries if fitting else ()
    return [Row(float(entry[0]), float(entry[-2]), entry.label) for entry in entries]


def write_text_grid(path: Path, rows: Sequence[Row], rate: int) -> None:
    from praatio import textgrid

    lanes: list[list[tuple[float, float, str]]] = [[]]
    for row in rows:  # Praat's intervals may neither overlap nor be empty.
        if (lane := next((lane for lane in lanes if not lane or lane[-1][1] <= row.onset), None)) is None:
            lanes.append(lane := [])
        lane.append((row.onset, row.end if row.end > row.onset else row.onset + 0.001, row.label))
    grid, end = textgrid.Textgrid(), max((lane[-1][1] for lane in lanes if lane), default=1)
    for number, lane in enumerate(lanes):
        grid.addTier(textgrid.IntervalTier(f"overlapping {number}" if number else "syllables", lane, 0, end))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)

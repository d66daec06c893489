"""Praat's TextGrid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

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

    # Praat's intervals may neither overlap nor be empty.
    limits = [*(row.onset for row in rows[1:]), np.inf]
    spans = [
        (row.onset, min(max(row.end, row.onset + 0.001), limit), row.label)
        for row, limit in zip(rows, limits, strict=False)
    ]
    grid = textgrid.Textgrid()
    grid.addTier(
        textgrid.IntervalTier(
            "syllables", [span for span in spans if span[0] < span[1]], 0, spans[-1][1] if spans else 1
        )
    )
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)

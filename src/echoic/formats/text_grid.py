"""Praat's TextGrid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.errors import InputError


def read_text_grid(path: Path) -> list[Row]:
    from praatio import textgrid

    grid = textgrid.openTextgrid(
        str(path), includeEmptyIntervals=False, reportingMode="silence", duplicateNamesMode="rename"
    )
    tiers = [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier) and tier.entries]
    if len(tiers) > 1:
        tiers = [tier for tier in tiers if tier.name.lower().startswith("syl")]
        if len(tiers) != 1:
            raise InputError("it has several interval tiers: name the one to read `syllables`")
    return [Row(float(start), float(end), label) for tier in tiers for start, end, label in tier.entries]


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

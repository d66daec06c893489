"""Scores annotations against each other."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.annotation_files import annotations_in
from echoic.offline.scoring.measures import cohen_kappa, fleiss_kappa, onsets_of, pair_up


def agreement(raters: Sequence[Path], settings: InputSettings) -> dict[str, Any]:
    """Each rater is an annotation, or a folder of them. Only sounds that all have labelled count."""
    if len(raters) < 2:
        raise InputError("agreement needs at least two annotations, or two folders of them")
    sets = [annotations_in(rater, settings) for rater in raters]
    labels: list[list[str]] = [[] for _ in raters]
    for name in sorted(set.intersection(*map(set, sets))):
        tables = [[row for row in found[name] if row.label != NOISE] for found in sets]
        matches = [pair_up(onsets_of(tables[0]), onsets_of(table)) for table in tables]
        for place in sorted(set.intersection(*map(set, matches))):
            for column, table, match in zip(labels, tables, matches, strict=True):
                column.append(table[match[place]].label)
    if not labels[0]:
        raise InputError(
            "the annotations share no labelled sound: files must match by name, and onsets within 10 ms"
        )
    return {
        "sounds": len(labels[0]),
        "fleiss_kappa": fleiss_kappa(*labels),
        "cohen_kappa": [
            {"raters": [str(raters[a]), str(raters[b])], "kappa": cohen_kappa(labels[a], labels[b])}
            for a, b in combinations(range(len(raters)), 2)
        ],
    }

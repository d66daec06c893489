"""Reads labelled segments: tables, evsonganaly's `.not.mat`, and Praat's TextGrid."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoic.errors import InputError
from echoic.stream.blocks import Origin, Row
from echoic.stream.sources.base import Source
from echoic.stream.sources.table import TABLE_SUFFIXES, read_table, tidy_annotation

ANNOTATION_SUFFIXES = TABLE_SUFFIXES | {".mat", ".textgrid"}
LARGEST_FILE = 100_000_000


class Table(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(Origin(str(path), "table"))
        self._rows = read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else read_annotation(path)

    def blocks(self) -> Iterator[Row]:
        return iter(self._rows)


def read_annotation(path: Path) -> list[Row]:
    """The segments in order. One without a label gets `-`."""
    suffix = path.suffix.lower()
    if suffix == ".txt" and not path.stat().st_size:  # Audacity's way to say that there are none.
        return []
    if suffix in TABLE_SUFFIXES:
        return read_table(path, annotation=True)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large for an annotation: the limit is 100 MB")
    kind, read = ("a .not.mat file", _not_mat) if suffix == ".mat" else ("a TextGrid", _text_grid)
    try:
        return tidy_annotation(read(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # Neither parser has an exception of its own for a damaged file.
        raise InputError(f"cannot read {path} as {kind} ({error}): save it again") from None


def _not_mat(path: Path) -> list[Row]:
    from scipy.io import loadmat

    content = loadmat(str(path), variable_names=["onsets", "offsets", "labels"])
    onsets, offsets = ((np.ravel(content[name]) / 1000).tolist() for name in ("onsets", "offsets"))
    labels = np.ravel(content["labels"]).tolist()
    text = "".join(label if isinstance(label, str) else chr(int(label)) for label in labels)
    if not len(onsets) == len(offsets) == len(text):
        raise InputError(f"it has {len(onsets)} onsets, {len(offsets)} offsets and {len(text)} labels")
    return [
        Row(onset, offset, label.strip()) for onset, offset, label in zip(onsets, offsets, text, strict=True)
    ]


def _text_grid(path: Path) -> list[Row]:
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

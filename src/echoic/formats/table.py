"""Tables of times and labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from math import isclose
from pathlib import Path
from typing import Any

from echoic.blocks import Row
from echoic.config.settings import LONGEST_LABEL
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.columns import label_place, recording_place
from echoic.formats.seconds import BLANKS, LATEST_TIME
from echoic.formats.sheet import Sheet, opened, plain

TOTALS = ("total", "sum")
"""A spreadsheet's last row may add the others up."""


def opened_table(path: Path, label_column: str | None = None) -> AbstractContextManager[Sheet]:
    """A title may well hold the word `time`, so a header with no labels must show itself in another way."""
    chosen = [("onset", plain(label_column))] if label_column else []
    others = [("onset", "offset"), ("onsets",), ("begintimes",), ("startseconds",)]
    return opened(path, ("onset", "label"), *chosen, *others)


def read_table(
    path: Path, label_column: str | None = None, *, annotation: bool = False
) -> dict[str, list[Row]]:
    """The rows of each recording that it names, or all under the empty name. All are checked first.

    An `annotation`, like any file from a labelling tool, may be out of order and leave labels blank.
    """
    found: dict[str, list[Row]] = defaultdict(list)
    with opened_table(path, label_column) as sheet:
        labels = label_place(sheet, label_column)
        is_loose = annotation or sheet.is_from_tool or labels == len(sheet.names)
        for recording, row in _rows(sheet, labels):
            rows = found[recording]
            rows.append(row if is_loose else _checked(row, rows[-1].onset if rows else 0.0))
        for rows in found.values():
            if rows[-1].label.lower() in TOTALS and isclose(
                rows[-1].onset, sum(row.onset for row in rows[:-1]), rel_tol=1e-3
            ):
                rows.pop()
        return {name: tidy_annotation(rows) if is_loose else rows for name, rows in found.items()} or {"": []}


def _rows(sheet: Sheet, labels: int) -> Iterator[tuple[str, Row]]:
    onsets, offsets, blank = sheet.place("onset"), sheet.place("offset"), len(sheet.names)
    recordings, is_raven = recording_place(sheet), "begintimes" in sheet.names
    selections = sheet.place("selection") if is_raven else blank
    within_file = sheet.place("fileoffsets") if is_raven and recordings is not None else blank
    is_das, seen = "startseconds" in sheet.names, set()
    for cells in sheet:
        if is_das and cells[onsets].strip().lower() in BLANKS and not sheet.seconds(cells[offsets], "offset"):
            continue  # So it lists a type that never occurs.
        onset, label = sheet.number(cells[onsets], "onset"), sheet.text(cells[labels])
        offset = sheet.seconds(cells[offsets], "offset") if cells[offsets] else None
        if selection := cells[selections].strip():  # Raven lists it for every view.
            if (selection, onset, label) in seen:
                continue
            seen.add((selection, onset, label))
        if cells[within_file]:
            start = sheet.number(cells[within_file], "file offset")
            onset, offset = start, offset and offset + (start - onset)
        yield "" if recordings is None else cells[recordings].strip(), Row(onset, offset, label)


def read_trial_rows(path: Path) -> dict[str, list[Any]]:
    """The columns `trial`, `onset_s` and `label`, and any others. Times must be in order in a trial."""
    columns: dict[str, list[Any]] = {"trial": [], "onset_s": [], "label": []}
    latest: dict[str, float] = {}
    with opened(path, roles := ("trial", "onset", "label")) as sheet:
        trials, onsets, labels = map(sheet.place, roles)
        named = {
            heading: place for place, heading in enumerate(sheet.headings) if heading not in ("", *columns)
        }
        others = {heading: place for heading, place in named.items() if place not in (trials, onsets, labels)}
        columns |= {heading: [] for heading in others}
        for cells in sheet:
            name = sheet.text(cells[trials], "trial")
            row = Row(sheet.number(cells[onsets], "onset"), None, sheet.text(cells[labels]))
            latest[name] = _checked(row, latest.get(name, 0.0)).onset
            values = name, row.onset, row.label, *(_carried(sheet.text(cells[at])) for at in others.values())
            for column, value in zip(columns.values(), values, strict=True):
                column.append(value)
    return columns


def _carried(cell: str) -> object:
    """A number stays one, and a name such as `007` stays text."""
    if match := re.fullmatch(r"-?(?:0|[1-9]\d{0,14})([.,]\d+)?", cell):
        return float(cell.replace(",", ".")) if match[1] else int(cell)
    return cell


def read_columns(path: Path, texts: Sequence[str], numbers: Sequence[str]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in (*texts, *numbers)}
    with opened(path, list(columns)) as sheet:
        places = list(map(sheet.place, columns))
        for cells in sheet:
            for (name, column), place in zip(columns.items(), places, strict=True):
                column.append((sheet.text if name in texts else sheet.number)(cells[place], name))
    return columns


def tidy_annotation(rows: list[Row]) -> list[Row]:
    """In order, and with no offset that is impossible."""
    if not all(0 <= row.onset < LATEST_TIME for row in rows):
        raise InputError("an onset is not a number of seconds from 0 up")
    return [
        _checked(Row(onset, offset if offset and onset < offset < LATEST_TIME else None, label or NOISE), 0.0)
        for onset, offset, label in sorted(rows, key=lambda row: row.onset)
    ]


def _checked(row: Row, previous: float) -> Row:
    onset, offset, label = row
    if onset < previous:
        raise InputError(f"the onset {onset} comes before the previous one, {previous}; sort by onset")
    if offset is not None and offset < onset:
        raise InputError(f"the offset {offset} comes before the onset {onset}")
    if not label:
        raise InputError("the label is missing; write - for a sound that has none")
    if len(label) > LONGEST_LABEL:
        raise InputError(f"the label is longer than {LONGEST_LABEL} characters")
    return row

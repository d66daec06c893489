"""Tables of times and labels, as spreadsheets, R, Audacity and Raven save them."""

import csv
import math
import re
from pathlib import Path
from typing import NamedTuple, TextIO

from echoic.errors import InputError
from echoic.events import NOISE
from echoic.stream.blocks import Row

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
LARGEST_FILE = 1_000_000_000
LONGEST_LABEL = 200
LATEST_TIME = 1e10
TITLE_ROWS = 50
SEPARATORS = ",;\t|"
HEADINGS = {
    "onset": ("onsets", "onset", "times", "time", "starts", "start", "begintimes"),
    "offset": ("offsets", "offset", "ends", "end", "endtimes"),
    "label": ("label", "symbol", "syllable", "annotation"),
}
"""Accepted headings, in order of preference, with only their letters and digits kept."""
THOUSANDS = re.compile(r"\d{1,3}([,.\s'])\d{3}(?:\1\d{3})*(?!\1)[,.]\d+")
BLANKS = ("", "na", "nan", "n/a", "#n/a", "null")
AUDACITY_LINE = re.compile(r"\d+[.,]\d+\t\d+[.,]\d+(\t.*)?\s*")
AUDACITY_BAND = "\\"
QUOTED_FORMULA = re.compile(r"'+[=+\-@].")
"""Text that would be a formula in a spreadsheet is written with an apostrophe before it."""


class Layout(NamedTuple):
    header_row: int
    separator: str
    roles: list[str]
    """What each column holds: a key of `HEADINGS`, or nothing."""
    labelling_tool: bool = False


def read_table(path: Path, *, annotation: bool = False) -> list[Row]:
    """Every row, all checked before any is used. A fault names its row as a spreadsheet numbers it.

    An `annotation`, like any file from Audacity or Raven, may be out of order and leave labels blank.
    """
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large for a table: the limit is 1 GB, so split it")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            layout = _layout(file)
            return _rows(file, layout, annotation or layout.labelling_tool)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _layout(file: TextIO) -> Layout:
    for number in range(1, TITLE_ROWS + 1):
        line = file.readline(100_000)
        if number == 1 and AUDACITY_LINE.fullmatch(line):
            file.seek(0)
            return Layout(0, "\t", ["onset", "offset", "label"], labelling_tool=True)
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            found = {
                role: next((name for name in HEADINGS[role] if name in names), None) for role in HEADINGS
            }
            if found["onset"] and found["label"]:
                roles = {name: role for role, name in found.items() if name}
                if twice := [name for name in roles if names.count(name) > 1]:
                    raise InputError(f"row {number} has two {roles[twice[0]]} columns: remove one")
                return Layout(
                    number, separator, [roles.get(name, "") for name in names], "begintimes" in names
                )
    raise InputError("found no header: name the columns onset_s and label, and offset_s if there is one")


def _rows(file: TextIO, layout: Layout, annotation: bool) -> list[Row]:
    roles = layout.roles
    onset_at, label_at = roles.index("onset"), roles.index("label")
    offset_at = roles.index("offset") if "offset" in roles else None
    seconds = _Seconds()
    rows: list[Row] = []
    quote = None if layout.labelling_tool and layout.separator == "\t" else '"'
    lines = csv.reader(file, delimiter=layout.separator, quotechar=quote, skipinitialspace=True, strict=True)
    for number, cells in enumerate(lines, layout.header_row + 1):
        if not "".join(cells).strip() or cells[0] == AUDACITY_BAND:
            continue
        try:
            if len(cells) > len(roles) and "".join(cells[len(roles) :]).strip():
                raise InputError("it has more cells than the header; quote any that holds the separator")
            cells += [""] * (len(roles) - len(cells))
            onset = seconds(cells[onset_at], "onset")
            offset = None if offset_at is None else seconds(cells[offset_at], "offset")
            if onset is None:
                raise InputError("the onset is missing")
            label = cells[label_at].strip()
            row = Row(onset, offset, label[1:] if label[:1] == "'" and QUOTED_FORMULA.match(label) else label)
            rows.append(row if annotation else _checked(row, rows[-1].onset if rows else 0.0))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    return tidy_annotation(rows) if annotation else rows


def tidy_annotation(rows: list[Row]) -> list[Row]:
    """In order, each row once (Raven lists it for every view), and with no offset that is impossible."""
    if not all(0 <= row.onset < LATEST_TIME for row in rows):
        raise InputError("an onset is not a number of seconds from 0 up")
    return [
        _checked(Row(onset, offset if offset and onset < offset < LATEST_TIME else None, label or NOISE), 0.0)
        for onset, offset, label in sorted(dict.fromkeys(rows), key=lambda row: row.onset)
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


class _Seconds:
    """Reads times with a decimal point or comma. A file with both is ambiguous, as one may mark thousands."""

    def __init__(self) -> None:
        self._mark = ""

    def __call__(self, cell: str, role: str) -> float | None:
        plain = cell
        if len(cell) > 5 and (grouped := THOUSANDS.fullmatch(cell.strip())):
            plain = cell.replace(grouped[1], "")
        mark = "," if "," in plain else "." if "." in plain else self._mark
        try:
            value = float(plain.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value < LATEST_TIME:
            if cell.strip().lower() in BLANKS:
                return None
            raise InputError(f"the {role} {cell[:40]!r} is not a plain number of seconds from 0 up")
        if self._mark and mark != self._mark:
            raise InputError(f"{cell!r} has {mark!r} where earlier times have {self._mark!r}; use only one")
        self._mark = mark
        return value

"""Tables of times and labels, as spreadsheets and R save them."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from echoic.errors import InputError
from echoic.stream.blocks import Origin, Row
from echoic.stream.sources.base import Source

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
LARGEST_FILE = 1_000_000_000
LONGEST_LABEL = 200
LATEST_TIME = 1e10
TITLE_ROWS = 50
SEPARATORS = ",;\t|"
HEADINGS = {
    "onset": ("onsets", "onset", "times", "time", "starts", "start"),
    "offset": ("offsets", "offset", "ends", "end"),
    "label": ("label", "symbol", "syllable"),
}
"""Accepted headings, in order of preference, with only their letters and digits kept."""
THOUSANDS = re.compile(r"\d{1,3}([,.\s'])\d{3}(?:\1\d{3})*(?!\1)[,.]\d+")
BLANKS = ("", "na", "nan", "n/a", "#n/a", "null")


class Table(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(Origin(str(path), "table"))
        self._rows = read_table(path)

    def blocks(self) -> Iterator[Row]:
        return iter(self._rows)


def read_table(path: Path) -> list[Row]:
    """Every row, all checked before any is used. A fault names its row as a spreadsheet numbers it."""
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large for a table: the limit is 1 GB, so split it")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _rows(file)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _header(file: TextIO) -> tuple[int, str, list[str]]:
    """The header's row number, the separator, and what each column holds."""
    for number in range(1, TITLE_ROWS + 1):
        line = file.readline(100_000)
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
                return number, separator, [roles.get(name, "") for name in names]
    raise InputError("found no header: name the columns onset_s and label, and offset_s if there is one")


def _rows(file: TextIO) -> list[Row]:
    header_number, separator, roles = _header(file)
    onset_at, label_at = roles.index("onset"), roles.index("label")
    offset_at = roles.index("offset") if "offset" in roles else None
    seconds = _Seconds()
    rows: list[Row] = []
    lines = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    for number, cells in enumerate(lines, header_number + 1):
        if not "".join(cells).strip():
            continue
        try:
            if len(cells) > len(roles) and "".join(cells[len(roles) :]).strip():
                raise InputError("it has more cells than the header; quote any that holds the separator")
            cells += [""] * (len(roles) - len(cells))
            onset = seconds(cells[onset_at], "onset")
            offset = None if offset_at is None else seconds(cells[offset_at], "offset")
            rows.append(_checked(onset, offset, cells[label_at].strip(), rows[-1].onset if rows else 0.0))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
    return rows


def _checked(onset: float | None, offset: float | None, label: str, previous: float) -> Row:
    if onset is None:
        raise InputError("the onset is missing")
    if onset < previous:
        raise InputError(f"the onset {onset} comes before the previous one, {previous}; sort by onset")
    if offset is not None and offset < onset:
        raise InputError(f"the offset {offset} comes before the onset {onset}")
    if not label:
        raise InputError("the label is missing; write - for a sound that has none")
    if len(label) > LONGEST_LABEL:
        raise InputError(f"the label is longer than {LONGEST_LABEL} characters")
    return Row(onset, offset, label)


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

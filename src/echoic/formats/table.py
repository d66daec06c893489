"""Tables of times and labels, as spreadsheets, R, Audacity and Raven save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from echoic.blocks import Row
from echoic.config.settings import LONGEST_LABEL
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.cells import as_cell, from_cell

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
LARGEST_FILE = 1_000_000_000
LATEST_TIME = 1e10
TITLE_ROWS = 50
SEPARATORS = ",;\t|"
HEADINGS = {
    "onset": ("onsets", "onset", "times", "time", "starts", "start", "begintimes"),
    "offset": ("offsets", "offset", "ends", "end", "endtimes"),
    "trial": ("trial", "piece", "sequence"),
    "label": ("label", "symbol", "syllable", "annotation"),
}
"""Accepted headings, in order of preference, with only their letters and digits kept."""
THOUSANDS = re.compile(r"\d{1,3}([,.\s'])\d{3}(?:\1\d{3})*(?!\1)[,.]\d+")
BLANKS = ("", "na", "nan", "n/a", "#n/a", "null")
AUDACITY_LINE = re.compile(r"\d+[.,]\d+\t\d+[.,]\d+(\t.*)?\s*")
AUDACITY_BAND = "\\"


def read_table(path: Path, *, annotation: bool = False) -> list[Row]:
    """Every row, all checked before any is used. A fault names its row as a spreadsheet numbers it.

    An `annotation`, like any file from Audacity or Raven, may be out of order and leave labels blank.
    """
    rows: list[Row] = []
    with _reading(path, ("onset", "label"), ("offset",)) as table:
        annotation = annotation or table.from_labelling_tool
        for onset, label, offset in table:
            row = table.row(onset, offset, label)
            rows.append(row if annotation else _checked(row, rows[-1].onset if rows else 0.0))
        return tidy_annotation(rows) if annotation else rows


def read_trial_rows(path: Path) -> dict[str, list[Any]]:
    """The columns `trial`, `onset_s` and `label`. Times must be in order within each trial."""
    columns: dict[str, list[Any]] = {"trial": [], "onset_s": [], "label": []}
    latest: dict[str, float] = {}
    with _reading(path, ("trial", "onset", "label")) as table:
        for trial, onset, label in table:
            name = table.text(trial, "trial")
            row = _checked(table.row(onset, "", label), latest.get(name, 0.0))
            latest[name] = row.onset
            for column, value in zip(columns.values(), (name, row.onset, row.label), strict=True):
                column.append(value)
    return columns


def read_columns(path: Path, texts: Sequence[str], numbers: Sequence[str]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {name: [] for name in (*texts, *numbers)}
    with _reading(path, list(columns)) as table:
        for cells in table:
            for (name, column), cell in zip(columns.items(), cells, strict=True):
                column.append(table.text(cell, name) if name in texts else table.number(cell, name))
    return columns


@contextmanager
def _reading(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator["_Cells"]:
    table = None
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError("it is too large for a table: the limit is 1 GB, so split it")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield (table := _Cells(file, required, optional))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (InputError, csv.Error) as error:
        where = f"row {table.at}: " if table and table.at else ""
        raise InputError(f"{path}: {where}{error}") from None


class _Cells:
    """Iterates over each row's cells in the wanted columns. `at` is the row's number meanwhile."""

    def __init__(self, file: TextIO, required: Sequence[str], optional: Sequence[str]) -> None:
        self._file, self._seconds, self.at = file, _Seconds(), 0
        for number in range(1, TITLE_ROWS + 1):
            line = file.readline(100_000)
            if number == 1 and "offset" in optional and AUDACITY_LINE.fullmatch(line):
                file.seek(0)
                self._header_row, self._separator, self._width, self._places = 0, "\t", 3, [0, 2, 1]
                self.from_labelling_tool = True
                return
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
                found = {
                    role: next((name for name in HEADINGS.get(role, (role,)) if name in names), "")
                    for role in (*required, *optional)
                }
                if all(found[role] for role in required):
                    if twice := [role for role, name in found.items() if name and names.count(name) > 1]:
                        raise InputError(f"row {number} has two {twice[0]} columns: remove one")
                    self._header_row, self._separator, self._width = number, separator, len(names)
                    self.from_labelling_tool = "begintimes" in names
                    self._places = [names.index(name) if name else len(names) for name in found.values()]
                    return
        raise InputError(
            f"found no header: name the columns {', '.join(required).replace('onset', 'onset_s')}"
        )

    def __iter__(self) -> Iterator[list[str]]:
        quote = None if self.from_labelling_tool and self._separator == "\t" else '"'
        lines = csv.reader(
            self._file, delimiter=self._separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        for number, cells in enumerate(lines, self._header_row + 1):
            self.at = number
            if "".join(cells).strip() and cells[0] != AUDACITY_BAND:
                if len(cells) > self._width and "".join(cells[self._width :]).strip():
                    raise InputError("it has more cells than the header; quote any that holds the separator")
                cells += [""] * (self._width + 1 - len(cells))
                yield [cells[place] for place in self._places]
        self.at = 0

    def row(self, onset: str, offset: str, label: str) -> Row:
        return Row(
            self.number(onset, "onset"), self._seconds(offset, "offset") if offset else None, self.text(label)
        )

    def number(self, cell: str, role: str) -> float:
        if (value := self._seconds(cell, role)) is None:
            raise InputError(f"the {role} is missing")
        return value

    def text(self, cell: str, required: str = "") -> str:
        text = cell.strip()
        if required and not text:
            raise InputError(f"the {required} is missing")
        return from_cell(text)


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
            raise InputError(f"the {role} {cell[:40]!r} is not a plain number from 0 up")
        if self._mark and mark != self._mark:
            raise InputError(f"{cell!r} has {mark!r} where earlier times have {self._mark!r}; use only one")
        self._mark = mark
        return value


def write_csv(path: Path, rows: Sequence[Row], rate: int) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(("onset_s", "offset_s", "label"))
    writer.writerows(
        (f"{on:.6f}", "" if off is None else f"{off:.6f}", as_cell(label)) for on, off, label in rows
    )
    path.write_bytes(text.getvalue().encode())


def _one_line(label: str) -> str:
    return as_cell(" ".join(label.split()))


def write_audacity(path: Path, rows: Sequence[Row], rate: int) -> None:
    path.write_text(
        "".join(f"{row.onset:.6f}\t{row.end:.6f}\t{_one_line(row.label)}\n" for row in rows), "utf-8"
    )


def write_raven(path: Path, rows: Sequence[Row], rate: int) -> None:
    lines = [
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
    ]
    for number, row in enumerate(rows, 1):
        box = f"{row.onset:.6f}\t{row.end:.6f}\t0.0\t{rate / 2:.1f}"
        lines.append(f"{number}\tSpectrogram 1\t1\t{box}\t{_one_line(row.label)}\n")
    path.write_text("".join(lines), "utf-8")

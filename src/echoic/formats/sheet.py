"""Finds a table's header and gives its cells, as spreadsheets, R and labelling tools save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from echoic.errors import InputError
from echoic.formats.cells import from_cell
from echoic.formats.seconds import Seconds

LARGEST_FILE, LONGEST_LINE = 1_000_000_000, 100_000
TITLE_ROWS = 50
SEPARATORS = ",;\t|"
HEADINGS = {
    "onset": ("onsets", "onset", "begintimes", "startseconds", "times", "time", "starts", "start"),
    "offset": ("offsets", "offset", "endtimes", "stopseconds", "ends", "end", "stops", "stop"),
    "trial": ("trial", "piece", "sequence"),
    "label": ("label", "symbol", "syllable", "annotation", "commonname"),
}
"""Accepted headings, in order of preference, with only their letters and digits kept."""
OF_LABELLING_TOOLS = {"begintimes", "startseconds", "commonname", "notatedpath", "audiopath"}
_NUMBER = r' *"?-?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"? *'
AUDACITY_LINE = re.compile(
    rf"{_NUMBER}(?P<tab>\t){_NUMBER}(\t.*)?\s*"
    # Saved again by a spreadsheet. Without a fraction, the first number might be the row's.
    rf'|"?\d+(?:\.|,(?=\d+"?;))\d+"?(?P<other>[,;]){_NUMBER}(?P=other)[^,;]*\s*'
)
AUDACITY_BAND = "\\"
AUDACITY_HEADINGS = ("onset", "offset", "label")


class NoHeaderError(InputError):
    pass


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


@contextmanager
def opened(path: Path, *choices: Sequence[str]) -> Iterator["Sheet"]:
    """The header is the first row with the first of the `choices` of columns, or else with the next."""
    sheet = None
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError("it is too large for a table: the limit is 1 GB, so split it")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield (sheet := Sheet(file, choices))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from None
    except (InputError, csv.Error) as error:
        where = f"row {sheet.at}: " if sheet and sheet.at else ""
        kind = NoHeaderError if isinstance(error, NoHeaderError) else InputError
        raise kind(f"{path}: {where}{error}") from None


class Sheet:
    """Iterates over each row's cells, from the top each time. `at` is the row's number meanwhile.

    A row has one more cell than the header, which is blank and stands for a column that is not there.
    """

    def __init__(self, file: TextIO, choices: Sequence[Sequence[str]]) -> None:
        self._file, self.seconds, self.at = file, Seconds(), 0
        self.has_header = True
        lines = [file.readline(LONGEST_LINE) for _ in range(TITLE_ROWS)]
        for wanted in choices:
            for self._header_row, line in enumerate(lines, 1):
                for self._separator in SEPARATORS if line else "":
                    self._name(next(csv.reader([line], delimiter=self._separator, skipinitialspace=True), []))
                    if all(self._name_of(role) for role in wanted):
                        self.is_from_tool = not OF_LABELLING_TOOLS.isdisjoint(self.names)
                        return
        problem = f"found no header: name the columns {', '.join(choices[0]).replace('onset', 'onset_s')}"
        if any("onsetsample" in plain(line) for line in lines):
            problem = "its times are in samples, at a rate that it does not state: add onset_s and offset_s"
        times = (
            (at, match["tab"] or match["other"])
            for at, line in enumerate(lines)
            if (match := AUDACITY_LINE.fullmatch(line))
        )
        if not set(choices[0]) <= set(AUDACITY_HEADINGS) or not (first := next(times, None)):
            raise NoHeaderError(problem)
        self._header_row, self._separator = first
        for number, line in enumerate(lines[: self._header_row], 1):
            if self._separator in line.rstrip(f"{self._separator} \r\n"):  # A title has one cell.
                raise InputError(f"row {number} has no times, and {problem}")
        self._name(AUDACITY_HEADINGS)
        self.is_from_tool, self.has_header = True, False

    def _name(self, headings: Sequence[str]) -> None:
        self.headings, self.names = [heading.strip() for heading in headings], list(map(plain, headings))

    def _name_of(self, role: str) -> str:
        return next((name for name in HEADINGS.get(role, (role,)) if name in self.names), "")

    def place(self, role: str) -> int:
        if not (name := self._name_of(role)):
            return len(self.names)
        if self.names.count(name) > 1:
            raise InputError(f"row {self._header_row} has two {role} columns: remove one")
        return self.names.index(name)

    def __iter__(self) -> Iterator[list[str]]:
        self._file.seek(0)
        for _ in range(self._header_row):
            self._file.readline(LONGEST_LINE)
        # Audacity and Raven quote nothing, so a quotation mark may be part of a label.
        is_bare, width = self.is_from_tool and self._separator == "\t", len(self.names)
        quote = None if is_bare else '"'
        lines = csv.reader(
            self._file, delimiter=self._separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        for self.at, cells in enumerate(lines, self._header_row + 1):  # noqa: B020
            cells = list(map(_unquoted, cells)) if is_bare else cells
            if "".join(cells).strip() and cells[0] != AUDACITY_BAND:
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise InputError("it has more cells than the header; quote any that holds the separator")
                yield cells + [""] * (width + 1 - len(cells))
        self.at = 0

    def number(self, cell: str, role: str) -> float:
        if (value := self.seconds(cell, role)) is None:
            raise InputError(f"the {role} is missing")
        return value

    def text(self, cell: str, required: str = "") -> str:
        text = cell.strip()
        if required and not text:
            raise InputError(f"the {required} is missing")
        return from_cell(text)


def _unquoted(cell: str) -> str:
    """As a spreadsheet or R saves such a file again."""
    is_quoted = cell[:1] == '"' and re.fullmatch(r'"(?:[^"]|"")*" *', cell)
    return cell.rstrip()[1:-1].replace('""', '"') if is_quoted else cell

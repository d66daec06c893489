"""Times as spreadsheets write them."""

import math
import re

from echoic.errors import InputError

LATEST_TIME = 1e10
THOUSANDS = re.compile(r"\d{1,3}([,.\s'])\d{3}(?:\1\d{3})*(?!\1)[,.]\d+")
BLANKS = ("", "na", "nan", "n/a", "#n/a", "null")


class Seconds:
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

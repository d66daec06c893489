"""Keeps users' text from becoming a formula in a spreadsheet, by an apostrophe before it."""

import re

_FORMULA = re.compile(r"'*[=+\-@].")


def as_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell

"""The `.rec` that EvTAF writes beside a recording."""

import re
from pathlib import Path

from echoic.formats.file_view import read_at

LONGEST = 100_000


def rec_path(recording: Path) -> Path:
    return recording.with_suffix(".REC" if recording.suffix.isupper() else ".rec")


def rec_text(recording: Path) -> str:
    return read_at(path, 0, LONGEST).decode("latin-1") if (path := rec_path(recording)).is_file() else ""


def rec_numbers(text: str) -> dict[str, float]:
    number = r"(\d{1,15}(?:[.,]\d*)?(?:e[+-]?\d\d?)?)"
    lines = re.findall(
        rf"(?im)^[ \t]*(adfreq|chans|samples|rec end)[ \t]*=[ \t]*{number}(?: ms)?[ \t\r]*$", text
    )
    return {key.lower(): float(value.replace(",", ".")) for key, value in lines}

"""Annotations as tables, in the forms that other programs read."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from echoic.blocks import Row
from echoic.formats.cells import as_cell


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    path.write_bytes(text.getvalue().encode())


def write_csv(path: Path, rows: Sequence[Row], rate: int) -> None:
    cells = ((f"{on:.6f}", "" if off is None else f"{off:.6f}", as_cell(label)) for on, off, label in rows)
    _write_rows(path, ("onset_s", "offset_s", "label"), cells)


def write_das(path: Path, rows: Sequence[Row], rate: int) -> None:
    cells = ((as_cell(row.label), f"{row.onset:.6f}", f"{row.end:.6f}") for row in rows)
    _write_rows(path, ("name", "start_seconds", "stop_seconds"), cells)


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

"""Writes annotations for other programs."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoic.cells import as_cell
from echoic.errors import OutputError
from echoic.events import NOISE, Event, Surprise
from echoic.stream.blocks import Origin, Row

USUAL_RATE = 32_000
"""Stated where a format wants a sample rate and the source, being a table, has none."""


def _csv(path: Path, rows: Sequence[Row], rate: int) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(("onset_s", "offset_s", "label"))
    writer.writerows(
        (f"{on:.6f}", "" if off is None else f"{off:.6f}", as_cell(label)) for on, off, label in rows
    )
    path.write_bytes(text.getvalue().encode())


def _one_line(label: str) -> str:
    return as_cell(" ".join(label.split()))


def _audacity(path: Path, rows: Sequence[Row], rate: int) -> None:
    path.write_text(
        "".join(f"{row.onset:.6f}\t{row.end:.6f}\t{_one_line(row.label)}\n" for row in rows), "utf-8"
    )


def _raven(path: Path, rows: Sequence[Row], rate: int) -> None:
    lines = [
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
    ]
    for number, row in enumerate(rows, 1):
        box = f"{row.onset:.6f}\t{row.end:.6f}\t0.0\t{rate / 2:.1f}"
        lines.append(f"{number}\tSpectrogram 1\t1\t{box}\t{_one_line(row.label)}\n")
    path.write_text("".join(lines), "utf-8")


def _text_grid(path: Path, rows: Sequence[Row], rate: int) -> None:
    from praatio import textgrid

    # Praat's intervals may neither overlap nor be empty.
    limits = [*(row.onset for row in rows[1:]), np.inf]
    spans = [
        (row.onset, min(max(row.end, row.onset + 0.001), limit), row.label)
        for row, limit in zip(rows, limits, strict=False)
    ]
    grid = textgrid.Textgrid()
    grid.addTier(
        textgrid.IntervalTier(
            "syllables", [span for span in spans if span[0] < span[1]], 0, spans[-1][1] if spans else 1
        )
    )
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _not_mat(path: Path, rows: Sequence[Row], rate: int) -> None:
    from scipy.io import savemat

    if long := sorted({row.label for row in rows if len(row.label) != 1}):
        raise OutputError(
            f".not.mat holds one character a label: rename {', '.join(long[:5])} with `echoic labels`"
        )
    content = {
        "Fs": float(rate),
        "fname": path.name.removesuffix(".not.mat"),
        "labels": "".join(row.label for row in rows),
        "onsets": 1000 * np.array([row.onset for row in rows]),
        "offsets": 1000 * np.array([row.end for row in rows]),
        # evsonganaly wants its own segmenter's settings, and uses them only to segment again.
        "min_int": 5.0,
        "min_dur": 20.0,
        "threshold": 1000.0,
        "sm_win": 2.0,
    }
    savemat(str(path), content, oned_as="column")


class Format(NamedTuple):
    name: str
    """The file's name, from the recording's `name` or `stem`."""
    write: Callable[[Path, Sequence[Row], int], None]


FORMATS = {
    "csv": Format("{stem}.csv", _csv),
    "audacity": Format("{stem}.txt", _audacity),
    "raven": Format("{stem}.Table.1.selections.txt", _raven),
    "textgrid": Format("{stem}.TextGrid", _text_grid),
    "notmat": Format("{name}.not.mat", _not_mat),
}


def rows_of(events: Iterable[Event], origin: Origin) -> list[Row]:
    """The sounds, without those that a segmenter or model rejected."""
    sounds = (event for event in events if isinstance(event, Surprise))
    return [
        Row(sound.onset, sound.offset, sound.label)
        for sound in sounds
        if sound.label != NOISE or origin.kind == "table"
    ]


def write_annotation(recording: Path, rows: Sequence[Row], rate: int, kind: str, folder: Path) -> Path:
    """Never replaces a file, which might hold a person's labels."""
    name = Path(recording.name.removesuffix(".not.mat"))
    path = folder / FORMATS[kind].name.format(name=name, stem=name.stem)
    if path.exists():
        raise OutputError(f"{path} exists and is left as it is: choose another --out folder")
    folder.mkdir(parents=True, exist_ok=True)
    FORMATS[kind].write(path, rows, rate or USUAL_RATE)
    return path

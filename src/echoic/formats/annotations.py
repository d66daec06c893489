"""Reads and writes labelled segments, in whichever format a file's name or the user asks for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from echoic.blocks import Origin, Row
from echoic.errors import InputError
from echoic.events import NOISE, Event, Surprise
from echoic.formats.not_mat import read_not_mat, write_not_mat
from echoic.formats.reader import Reader
from echoic.formats.table import (
    TABLE_SUFFIXES,
    read_table,
    tidy_annotation,
    write_audacity,
    write_csv,
    write_raven,
)
from echoic.formats.text_grid import read_text_grid, write_text_grid
from echoic.formats.writing import drafted

ANNOTATION_SUFFIXES = TABLE_SUFFIXES | {".mat", ".textgrid"}
LARGEST_FILE = 100_000_000
USUAL_RATE = 32_000
"""Stated where a format wants a sample rate and the source, being a table, has none."""


class Table(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__(Origin(str(path), "table"))
        self._rows = read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else read_annotation(path)

    def blocks(self) -> Iterator[Row]:
        return iter(self._rows)


def read_annotation(path: Path) -> list[Row]:
    """The segments in order. One without a label gets `-`."""
    suffix = path.suffix.lower()
    if suffix == ".txt" and not path.stat().st_size:  # Audacity's way to say that there are none.
        return []
    if suffix in TABLE_SUFFIXES:
        return read_table(path, annotation=True)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large for an annotation: the limit is 100 MB")
    kind, read = ("a .not.mat file", read_not_mat) if suffix == ".mat" else ("a TextGrid", read_text_grid)
    try:
        return tidy_annotation(read(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # Neither parser has an exception of its own for a damaged file.
        raise InputError(f"cannot read {path} as {kind} ({error}): save it again") from None


class Format(NamedTuple):
    name: str
    """The file's name, from the recording's `name` or `stem`."""
    write: Callable[[Path, Sequence[Row], int], None]


FORMATS = {
    "csv": Format("{stem}.csv", write_csv),
    "audacity": Format("{stem}.txt", write_audacity),
    "raven": Format("{stem}.Table.1.selections.txt", write_raven),
    "textgrid": Format("{stem}.TextGrid", write_text_grid),
    "notmat": Format("{name}.not.mat", write_not_mat),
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
    folder.mkdir(parents=True, exist_ok=True)
    with drafted(path) as draft:
        FORMATS[kind].write(draft, rows, rate or USUAL_RATE)
    return path

"""Reads and writes labelled segments, in whichever format a file's name or the user asks for.

A table may be of several recordings. The rows of `one.wav` in `all.csv` then have the path `all.csv/one.wav`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from echoic.blocks import Origin, Row
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.events import NOISE, Event, Surprise
from echoic.formats.columns import recording_place
from echoic.formats.file_view import read_at
from echoic.formats.names import ANNOTATION_SUFFIXES, TABLE_SUFFIXES, annotated_name, stem_of
from echoic.formats.not_mat import read_not_mat, write_not_mat
from echoic.formats.offsets import with_offsets
from echoic.formats.reader import Reader
from echoic.formats.start_time import start_of
from echoic.formats.table import opened_table, read_table, tidy_annotation
from echoic.formats.table_writers import write_audacity, write_csv, write_das, write_raven
from echoic.formats.text_grid import read_text_grid, write_text_grid
from echoic.formats.writing import drafted

LARGEST_FILE = 100_000_000
USUAL_RATE = 32_000
"""Stated where a format wants a sample rate and the source, being a table, has none."""
USUAL = InputSettings()


class Table(Reader):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        super().__init__(Origin(str(path), "table", start=start_of(path, settings)))
        self._rows = read_annotation(path, settings, is_strict=True)

    def blocks(self) -> Iterator[Row]:
        return iter(self._rows)


def is_part(path: Path) -> bool:
    return path.parent.suffix.lower() in TABLE_SUFFIXES and path.parent.is_file()


def is_annotation(path: Path) -> bool:
    return path.suffix.lower() in ANNOTATION_SUFFIXES or is_part(path)


def parts_of(path: Path, settings: InputSettings) -> list[Path]:
    """One for each recording that a table names. Most name none."""
    if path.suffix.lower() not in TABLE_SUFFIXES or is_blank(path):
        return []
    with opened_table(path, settings.label_column) as sheet:
        if recording_place(sheet) is None:
            return []
    return [path / name for name in _parts(path, settings.label_column, path.stat().st_mtime_ns) if name]


@lru_cache(maxsize=4)
def _parts(path: Path, label_column: str | None, modified: int) -> dict[str, list[Row]]:
    """By the recordings' names, after as many of their folders as it takes to tell them apart."""
    found = read_table(path, label_column, annotation=True)
    if "" in found and len(found) > 1:
        raise InputError(f"{path}: some of its rows name a recording, and some do not")
    steps = [[step for step in re.split(r"[/\\:\0]", name) if step.strip(".")] for name in found]
    for depth in range(1, 2 + max(map(len, steps))):
        if len(set(names := ["_".join(own[-depth:]) for own in steps])) == len(names):
            return dict(zip(names, found.values(), strict=True))
    raise InputError(f"{path} names one recording in two ways: make them the same")


def is_blank(path: Path) -> bool:
    """Audacity's way to say that there are no labels."""
    return path.suffix.lower() == ".txt" and not read_at(path, 0, 1000).strip(b"\xef\xbb\xbf \t\r\n")


def read_annotation(path: Path, settings: InputSettings = USUAL, *, is_strict: bool = False) -> list[Row]:
    """The segments in order. One without a label gets `-`, but not in a plain table that `is_strict`."""
    if is_part(path):
        parts = _parts(path.parent, settings.label_column, path.parent.stat().st_mtime_ns)
        if path.name not in parts:
            raise InputError(f"{path.parent} has no rows for {path.name}")
        return parts[path.name]
    if is_blank(path):
        return []
    if (suffix := path.suffix.lower()) in TABLE_SUFFIXES:
        rows, *others = read_table(path, settings.label_column, annotation=not is_strict).values()
        if others:
            raise InputError(
                f"{path} is of several recordings: name one, as in {parts_of(path, settings)[0]}"
            )
        return rows
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large for an annotation: the limit is 100 MB")
    try:
        return tidy_annotation(
            read_not_mat(path) if suffix == ".mat" else read_text_grid(path, settings.tier)
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path} is neither UTF-8 nor UTF-16: choose one in Praat's text writing settings"
        ) from None
    except Exception as error:  # Neither parser has an exception of its own for a damaged file.
        kind = "a .not.mat file" if suffix == ".mat" else "a TextGrid"
        raise InputError(f"cannot read {path} as {kind} ({error}): save it again") from None


class Format(NamedTuple):
    name: str
    """The file's name, from the recording's `name` or `stem`."""
    write: Callable[[Path, Sequence[Row], int], None]


FORMATS = {
    "csv": Format("{stem}.csv", write_csv),
    "das": Format("{stem}_annotations.csv", write_das),
    "audacity": Format("{stem}.txt", write_audacity),
    "raven": Format("{stem}.Table.1.selections.txt", write_raven),
    "textgrid": Format("{stem}.TextGrid", write_text_grid),
    "notmat": Format("{name}.not.mat", write_not_mat),
}


def rows_of(events: Iterable[Event], origin: Origin) -> list[Row]:
    """The sounds, without those that a segmenter or model rejected."""
    return [
        Row(sound.onset, sound.offset, sound.label)
        for sound in with_offsets(events)
        if isinstance(sound, Surprise) and (sound.label != NOISE or origin.kind == "table")
    ]


def write_annotation(recording: Path, rows: Sequence[Row], rate: int, kind: str, folder: Path) -> Path:
    """Never replaces a file, which might hold a person's labels."""
    name, _ = annotated_name(recording.name) or (recording.name, 0)
    stem = stem_of(name) if is_annotation(recording) else recording.stem
    path = folder / FORMATS[kind].name.format(name=name, stem=stem)
    folder.mkdir(parents=True, exist_ok=True)
    with drafted(path) as draft:
        FORMATS[kind].write(draft, rows, rate or USUAL_RATE)
    return path

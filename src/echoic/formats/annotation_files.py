"""Finds a recording's annotation."""

from functools import lru_cache
from pathlib import Path

from echoic.blocks import Row
from echoic.errors import InputError
from echoic.formats.annotations import read_annotation
from echoic.formats.files import RECORDING_SUFFIXES

ENDINGS = (".csv", ".tsv", ".not.mat", ".textgrid", ".table.1.selections.txt", ".selections.txt", ".txt")
"""An annotation is named as its recording, with or without the suffix, plus one of these. The first wins."""


@lru_cache(maxsize=4)
def _listing(folder: Path, modified: int) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.iterdir()}


def annotation_path(recording: Path) -> Path | None:
    beside = _listing(recording.parent, recording.parent.stat().st_mtime_ns)
    names = (name.lower() + ending for ending in ENDINGS for name in (recording.name, recording.stem))
    return next((beside[name] for name in names if name in beside), None)


def annotation_of(recording: Path) -> list[Row] | None:
    """The segments annotated beside a recording, if any are."""
    try:
        return read_annotation(path) if (path := annotation_path(recording)) else None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def annotations_in(path: Path) -> dict[str, list[Row]]:
    """A folder's annotations by the name of their recording, or one file's under the empty name."""
    if not path.is_dir():
        return {"": read_annotation(path)}
    files: dict[str, Path] = {}
    for ending in ENDINGS:
        for file in sorted(path.iterdir()):
            if file.name.lower().endswith(ending) and file not in files.values():
                name = Path(file.name.lower().removesuffix(ending))
                files.setdefault(name.stem if name.suffix in RECORDING_SUFFIXES else name.name, file)
    return {name: read_annotation(file) for name, file in files.items()}

"""Finds annotations: a recording's, or all in a folder."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from echoic.blocks import Row
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.annotations import USUAL, is_annotation, is_blank, is_part, parts_of, read_annotation
from echoic.formats.folders import listing, walk
from echoic.formats.names import annotated_name, stem_of
from echoic.formats.notices import notify
from echoic.formats.sheet import NoHeaderError
from echoic.formats.table import opened_table


def _key(name: str) -> str:
    """A Mac may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).lower()


def _by_name(files: Iterable[Path]) -> dict[str, tuple[int, Path]]:
    """For each recording's name, the first of its annotations, with the rank of its ending."""
    best: dict[str, tuple[int, Path]] = {}
    for file in files:
        if found := annotated_name(file.name):
            name, ranked = _key(found[0]), (found[1], file)
            if name in best and best[name][0] == found[1]:
                notify(f"{best[name][1]} and {file.name} are of one recording, and only the first is read")
            best[name] = min(best.get(name, ranked), ranked)
    return best


class _Folder:
    def __init__(self, folder: Path, settings: InputSettings) -> None:
        self._files, self._settings = [folder / entry.name for entry in listing(folder)], settings
        self.named = _by_name(self._files)

    @cached_property
    def parts(self) -> dict[str, list[Path]]:
        """Of the tables that name their recordings, by those names."""
        parts = defaultdict(list)
        for file in self._files:
            with suppress(InputError, OSError):  # It may be any kind of table.
                for part in parts_of(file, self._settings):
                    parts[_key(stem_of(part.name))].append(part)
        return parts


@lru_cache(maxsize=4)
def _folder(folder: Path, label_column: str | None, modified: int) -> _Folder:
    return _Folder(folder, InputSettings(label_column=label_column))


def annotation_path(recording: Path, settings: InputSettings = USUAL) -> Path | None:
    if is_part(recording):
        return recording
    folder = _folder(recording.parent, settings.label_column, recording.parent.stat().st_mtime_ns)
    stem = _key(recording.stem)
    own = [folder.named[name] for name in (_key(recording.name), stem) if name in folder.named]
    if own:
        path = min(own, key=lambda ranked: ranked[0])[1]
        parts = parts_of(path, settings)
        return path if len(parts) < 2 else next((p for p in parts if _key(stem_of(p.name)) == stem), path)
    if len(parts := folder.parts.get(stem, [])) > 1:
        raise InputError(
            f"{parts[0].parent} and {parts[1].parent.name} are both of {recording.name}: move one"
        )
    return parts[0] if parts else None


def annotation_of(recording: Path, settings: InputSettings = USUAL) -> list[Row] | None:
    """The segments annotated beside a recording, if any are."""
    try:
        return read_annotation(path, settings) if (path := annotation_path(recording, settings)) else None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def annotations_among(files: Iterable[Path]) -> list[Path]:
    """Of one folder's files, one for each recording, and no notes."""
    best: dict[str, Path] = {}
    wanted = (file for file in files if not _is_companion(file))
    for name, (_, file) in sorted(_by_name(wanted).items(), key=lambda item: item[1]):
        best.setdefault(stem_of(name), file)
    return list(best.values())


def _is_companion(file: Path) -> bool:
    name = file.name.lower()
    if name.endswith(("_definitions.csv", "birdnet_analysis_params.csv")):
        return True
    try:
        if name.endswith(".txt") and not is_blank(file):
            with opened_table(file):
                pass
    except (InputError, OSError) as error:
        return isinstance(error, NoHeaderError)
    return False


def split(files: Iterable[Path], settings: InputSettings) -> list[Path]:
    """A table of several recordings gives way to its parts. A faulty one is named when it is read."""
    found = []
    for file in files:
        parts = []
        with suppress(InputError, OSError):
            parts = parts_of(file, settings) if is_annotation(file) and file.is_file() else []
        found += parts if len(parts) > 1 else [file]
    return found


def annotations_in(path: Path, settings: InputSettings) -> dict[str, list[Row]]:
    """By the recording's name and its folder within `path`. A file of one recording has the empty name."""
    folders = dict(walk(path)) if path.is_dir() else {path: [path]}
    found = {}
    for folder, files in folders.items():
        if files is None:
            raise InputError(f"cannot list the folder {folder}")
        for file in split(annotations_among(files) if path.is_dir() else files, settings):
            name = file.name if is_part(file) else (annotated_name(file.name) or ("",))[0]
            key = "" if file == path else _key((folder.relative_to(path) / stem_of(name)).as_posix())
            found[key] = read_annotation(file, settings)
    return found

"""Finds the recordings in a folder, and chooses the reader for each."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.annotation_files import annotations_among, split
from echoic.formats.annotations import Table, is_annotation, is_part
from echoic.formats.audio import AudioFile
from echoic.formats.evtaf import EvtafFile
from echoic.formats.folders import walk
from echoic.formats.midi import MidiFile
from echoic.formats.names import EVTAF_SUFFIX, MIDI_SUFFIXES, RECORDING_SUFFIXES, UNREADABLE_SUFFIXES
from echoic.formats.notices import notify
from echoic.formats.reader import Reader
from echoic.formats.start_time import start_of
from echoic.formats.wave_chunks import survey

Paths = str | Path | Iterable[str | Path]


def open_file(path: Path, settings: InputSettings) -> Reader:
    """A recording, MIDI file or table, to be read as fast as it can be."""
    suffix = path.suffix.lower()
    try:
        str(path).encode()
        if path.is_dir():
            next(path.iterdir(), None)
        if not is_part(path) and not path.is_fifo():
            path.open("rb").close()  # libsndfile says only "system error".
        if is_annotation(path):
            return Table(path, settings)
        if suffix in UNREADABLE_SUFFIXES:
            raise InputError(
                f"cannot read {path}, as echoic has no decoder for {suffix}: convert it to WAV or FLAC"
            )
        reader = MidiFile if suffix in MIDI_SUFFIXES else EvtafFile if suffix == EVTAF_SUFFIX else AudioFile
        return reader(path, settings)
    except UnicodeEncodeError:
        raise InputError(f"the name {path} is not UTF-8, so no event can hold it: rename it") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the name") from None


def recordings(paths: Paths, settings: InputSettings, *, by_time: bool = False) -> list[Path]:
    """Files as given, and each folder's recordings in name order, subfolders included.

    Annotations in a folder count only if it has no recordings. With `by_time`, a folder's own recordings
    are in the order of their making, if all are dated.
    """
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        inside = split(_inside(path) if path.is_dir() else [path], settings)
        for _, group in groupby(inside, lambda file: file.parent):
            files = list(group)
            starts = [known_start(file, settings) for file in files] if by_time and len(files) > 1 else [None]
            found += [file for _, file in sorted(zip(starts, files, strict=True))] if all(starts) else files
    return found


def _inside(folder: Path) -> list[Path]:
    """A folder that cannot be listed stands for what is in it, so that it is named."""
    walked = dict(walk(folder))
    inside = [file for files in walked.values() for file in _recordings_among(files or [])]
    if all(file.suffix.lower() in UNREADABLE_SUFFIXES for file in inside):
        inside += [file for files in walked.values() for file in annotations_among(files or [])]
    inside += [path for path, files in walked.items() if files is None]
    if not inside:
        raise InputError(f"{folder} holds no audio, MIDI files or annotations")
    return sorted(inside)


def _recordings_among(files: list[Path]) -> list[Path]:
    """EvTAF's `.rec` stands for its recording, so that a missing one is noticed."""
    readable = [file for file in files if file.suffix.lower() in RECORDING_SUFFIXES]
    stems = {file.stem for file in readable}
    if len(stems) < len(readable):
        notify(f"{readable[0].parent} has recordings whose names differ only in the suffix: each one counts")
    alone = [file for file in files if file.stem not in stems and file.name not in stems]
    unreadable = [file for file in alone if file.suffix.lower() in UNREADABLE_SUFFIXES]
    return readable + unreadable + [file.with_suffix(EVTAF_SUFFIX) for file in alone if file.suffix == ".rec"]


def known_start(path: Path, settings: InputSettings) -> datetime | None:
    try:
        return start_of(path, settings, survey(path) if path.is_file() else None)
    except (InputError, OSError):
        return None

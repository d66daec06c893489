"""Finds the recordings in a folder, and chooses the reader for each."""

from collections.abc import Iterable
from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.annotations import ANNOTATION_SUFFIXES, Table
from echoic.formats.audio import AUDIO_SUFFIXES, AudioFile
from echoic.formats.evtaf import EVTAF_SUFFIX, EvtafFile
from echoic.formats.midi import MIDI_SUFFIXES, MidiFile
from echoic.formats.reader import Reader

RECORDING_SUFFIXES = AUDIO_SUFFIXES | MIDI_SUFFIXES | {EVTAF_SUFFIX}
Paths = str | Path | Iterable[str | Path]


def open_file(path: Path, settings: InputSettings) -> Reader:
    """A recording, MIDI file or table, to be read as fast as it can be."""
    suffix = path.suffix.lower()
    try:
        str(path).encode()
        path.open("rb").close()  # libsndfile says only "system error".
        if suffix in ANNOTATION_SUFFIXES:
            return Table(path)
        if suffix in MIDI_SUFFIXES:
            return MidiFile(path)
        if suffix == EVTAF_SUFFIX:
            return EvtafFile(path, settings.channel)
        return AudioFile(path, settings.channel)
    except UnicodeEncodeError:
        raise InputError(f"the name {path} is not UTF-8, so no event can hold it: rename it") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the name") from None


def recordings(paths: Paths) -> list[Path]:
    """Files as given, and each folder's recordings in name order, subfolders included.

    Tables in a folder count only if it has no recordings, as beside those they are annotations.
    """
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.is_dir():
            found.append(path)
            continue
        implied = {_recording_of(file) for file in path.rglob("*") if not file.name.startswith(".")}
        inside = sorted(file for file in implied if file.suffix.lower() in RECORDING_SUFFIXES)
        inside = inside or sorted(file for file in implied if file.suffix.lower() in (".csv", ".tsv"))
        if not inside:
            raise InputError(f"{path} holds no audio, MIDI files or tables")
        found += inside
    return found


def _recording_of(file: Path) -> Path:
    """EvTAF's `.rec` stands for its recording, so that a missing one is noticed."""
    if file.suffix == ".rec" and not file.with_suffix(".wav").exists():
        return file.with_suffix(".cbin")
    return file

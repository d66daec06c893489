"""Chooses the reader for a file."""

from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.stream.sources.audio_file import AUDIO_SUFFIXES, AudioFile
from echoic.stream.sources.base import Source
from echoic.stream.sources.midi_file import MIDI_SUFFIXES, MidiFile
from echoic.stream.sources.table import TABLE_SUFFIXES, Table

RECORDING_SUFFIXES = AUDIO_SUFFIXES | MIDI_SUFFIXES


def open_file(path: Path, settings: InputSettings) -> Source:
    """A recording, MIDI file or table, to be read as fast as it can be."""
    suffix = path.suffix.lower()
    try:
        path.open("rb").close()  # libsndfile says only "system error".
        if suffix in TABLE_SUFFIXES:
            return Table(path)
        if suffix in MIDI_SUFFIXES:
            return MidiFile(path)
        return AudioFile(path, settings.channel)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the name") from None

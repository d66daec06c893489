"""Chooses the reader for a file."""

from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.stream.sources.annotations import ANNOTATION_SUFFIXES, Table
from echoic.stream.sources.audio_file import AUDIO_SUFFIXES, AudioFile
from echoic.stream.sources.base import Source
from echoic.stream.sources.evtaf import EVTAF_SUFFIX, EvtafFile
from echoic.stream.sources.midi_file import MIDI_SUFFIXES, MidiFile

RECORDING_SUFFIXES = AUDIO_SUFFIXES | MIDI_SUFFIXES | {EVTAF_SUFFIX}


def open_file(path: Path, settings: InputSettings) -> Source:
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

"""Standard MIDI files, read as leniently as players read them.

mido refuses unknown chunks and running status across system messages, and misreads SMPTE time.
"""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from echoic.blocks import Midi, Origin
from echoic.errors import InputError
from echoic.formats.reader import Reader

MIDI_SUFFIXES = frozenset({".mid", ".midi", ".kar", ".smf"})
LARGEST_FILE = 50_000_000
META, TEMPO, END_OF_TRACK = 0xFF, 0x51, 0x2F
SYSTEM_EXCLUSIVE = (0xF0, 0xF7)
ONE_DATA_BYTE = (0xC0, 0xD0)
INDEPENDENT_TRACKS = 2


class _Timed(NamedTuple):
    tick: int
    status: int
    key: int
    value: int


class MidiFile(Reader):
    def __init__(self, path: Path) -> None:
        super().__init__(Origin(str(path), "midi"))
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is too large for a MIDI file: the limit is 50 MB")
        data = path.read_bytes()
        if not data.startswith(b"MThd"):
            raise InputError(f"{path} is not a MIDI file: export it as a Standard MIDI File")
        try:
            self._messages = list(_messages(data))
        except (IndexError, ValueError, ZeroDivisionError, struct.error):
            raise InputError(f"{path} is cut off or damaged: export it again") from None

    def blocks(self) -> Iterator[Midi]:
        return iter(self._messages)


def _messages(data: bytes) -> Iterator[Midi]:
    layout, track_count, division = struct.unpack_from(">HHh", data, 8)
    tracks: list[list[_Timed]] = []
    position = 0
    while len(tracks) < track_count:
        kind, size = struct.unpack_from(">4sI", data, position)
        position += 8 + size
        if kind == b"MTrk":
            tracks.append(list(_track(data[position - size : position], size)))
    if layout != INDEPENDENT_TRACKS:
        tracks = [sorted((event for track in tracks for event in track), key=lambda event: event.tick)]
    time = 0.0
    for track in tracks:
        start, start_tick, seconds_per_tick = time, 0, _seconds_per_tick(division, 500_000)
        for tick, status, key, value in track:
            time = start + (tick - start_tick) * seconds_per_tick
            if status != META:
                yield Midi(time, status, key, value)
            elif key == TEMPO:
                start, start_tick, seconds_per_tick = time, tick, _seconds_per_tick(division, value)


def _seconds_per_tick(division: int, microseconds_per_beat: int) -> float:
    if division >= 0:
        return microseconds_per_beat / 1e6 / division
    frames_per_second = -(division >> 8)
    return 1 / ((29.97 if frames_per_second == 29 else frames_per_second) * (division & 0xFF))


def _track(data: bytes, size: int) -> Iterator[_Timed]:
    position = tick = running = 0
    while position < size:
        delta, position = _variable_length(data, position)
        tick += delta
        status = data[position] if data[position] & 0x80 else running
        position += data[position] >> 7
        if status == META or status in SYSTEM_EXCLUSIVE:
            kind = data[position] if status == META else None
            length, position = _variable_length(data, position + (status == META))
            if kind == END_OF_TRACK:
                yield _Timed(tick, META, kind, 0)
                return
            if kind == TEMPO:
                yield _Timed(tick, META, kind, int.from_bytes(data[position : position + 3]))
            position += length
        elif 0x80 <= status < 0xF0:
            running, length = status, 1 if status & 0xF0 in ONE_DATA_BYTE else 2
            yield _Timed(tick, status, data[position] & 0x7F, data[position + length - 1] & 0x7F)
            position += length
        else:
            raise ValueError("no status byte")


def _variable_length(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for end in range(position, position + 4):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("a number longer than four bytes")


def write_midi(path: Path, trials: Sequence[Sequence[int]], starts: Sequence[float], duration: float) -> None:
    """Each trial's notes back to back, from its start."""
    import mido

    track, now = mido.MidiTrack(), 0
    for start, notes in zip(starts, trials, strict=True):
        for place, note in enumerate(notes):
            on, off = (round((start + step * duration) * 10_000) for step in (place, place + 1))
            track += (
                mido.Message("note_on", note=note, velocity=80, time=on - now),
                mido.Message("note_off", note=note, time=off - on),
            )
            now = off
    mido.MidiFile(ticks_per_beat=5000, tracks=[track]).save(path)

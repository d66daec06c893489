"""Standard MIDI files, read as leniently as players read them.

mido refuses unknown chunks and running status across system messages, and misreads SMPTE time.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from echoic.blocks import Midi, Origin
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.notices import may_be_cut_off
from echoic.formats.reader import Reader
from echoic.formats.start_time import start_of

LARGEST_FILE, LONGEST_WRAPPER = 50_000_000, 4096
TRACK = b"MTrk"
META, TEMPO, END_OF_TRACK = 0xFF, 0x51, 0x2F
SYSTEM_EXCLUSIVE = (0xF0, 0xF7)
ONE_DATA_BYTE = (0xC0, 0xD0)
SYSTEM_DATA_BYTES = {0xF1: 1, 0xF2: 2, 0xF3: 1}
INDEPENDENT_TRACKS = 2


class _Timed(NamedTuple):
    tick: int
    status: int
    key: int
    value: int


class _Track(NamedTuple):
    events: list[_Timed]
    end: int
    is_whole: bool


class MidiFile(Reader):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        super().__init__(Origin(str(path), "midi", start=start_of(path, settings)))
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is too large for a MIDI file: the limit is 50 MB")
        data = path.read_bytes()
        if (start := data.find(b"MThd", 0, LONGEST_WRAPPER)) < 0:
            raise InputError(f"{path} is not a MIDI file: export it as a Standard MIDI File")
        try:
            layout, stated, division = struct.unpack_from(">HHh", data, start + 8)
            tracks = list(_tracks(data, start + 14))
            self._messages = list(_messages([track.events for track in tracks], layout, division))
        except (ZeroDivisionError, struct.error):
            raise InputError(f"{path} has a damaged header: export it again") from None
        if len(tracks) < stated or not all(track.is_whole for track in tracks):
            if not self._messages:
                raise InputError(f"{path} is cut off or damaged: export it again")
            may_be_cut_off(path, self._messages[-1].time)

    def blocks(self) -> Iterator[Midi]:
        return iter(self._messages)


def _tracks(data: bytes, position: int) -> Iterator[_Track]:
    """The stated numbers of tracks and of their bytes are only hints."""
    while len(header := data[position : position + 8]) == 8:
        following = position + 8 + int.from_bytes(header[4:])
        if header.startswith(TRACK):
            yield (track := _track(data, position + 8, following))
            position = track.end
        elif data.startswith(TRACK, following) or following == len(data):
            position = following
        elif (position := data.find(TRACK, position)) < 0:
            return


def _track(data: bytes, start: int, stated_end: int) -> _Track:
    """It runs to its closing message. Without one, what lies past its stated end is not trusted."""
    events, end, as_stated = list[_Timed](), start, None
    with suppress(IndexError, ValueError):
        for event, end in _events(data, start):
            events += [event] if event else []
            if event and (event.status, event.key) == (META, END_OF_TRACK):
                return _Track(events, end, True)
            if end == stated_end:
                as_stated = _Track(events.copy(), end, True)
                if re.match(rb"[A-Za-z]{4}\0", data[end : end + 5]):
                    break
    return as_stated or _Track(events, end, data.startswith(TRACK, end))


def _messages(tracks: list[list[_Timed]], layout: int, division: int) -> Iterator[Midi]:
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


def _events(data: bytes, position: int) -> Iterator[tuple[_Timed | None, int]]:
    """Each message that matters, or None, and where it ends."""
    tick = running = 0
    while not data.startswith(TRACK, position):
        delta, position = _variable_length(data, position)
        tick, event = tick + delta, None
        status = data[position] if data[position] & 0x80 else running
        position += data[position] >> 7
        if status == META or status in SYSTEM_EXCLUSIVE:
            kind = data[position] if status == META else None
            length, position = _variable_length(data, position + (status == META))
            tempo = int.from_bytes(data[position : position + 3]) if kind == TEMPO else 0
            event = _Timed(tick, META, kind, tempo) if kind and (tempo or kind == END_OF_TRACK) else None
        elif status > 0xF0:
            length = SYSTEM_DATA_BYTES.get(status, 0)
        elif status:
            running, length = status, 1 if status & 0xF0 in ONE_DATA_BYTE else 2
            key, value = data[position], min(data[position + length - 1], 0x7F)
            event = _Timed(tick, status, key, value) if key < 0x80 else None  # No instrument has that key.
        else:
            raise ValueError("no status byte")
        position += length
        yield event, position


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

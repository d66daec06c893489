"""Opens a recording so that all its sound is read, whatever length its header states."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import soundfile

from echoic.formats.file_view import ID3_V1, FileView, after_tags, before_tags, read_at
from echoic.formats.wave_chunks import PLACEHOLDER, Wave, survey

UNPACKED = ("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW")
LONGEST_HEADER, LONGEST_PAGE = 200, 65_536
FLAC_TOTAL = 21
"""The place of its 36 bits, which begin in the middle of a byte."""
MP3_FRAME = re.compile(rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd][\x10-\xeb]")
GREATEST_RATE_RATIO, FIRST_FRAME_WITHIN, MP3_DELAY = 41, 65_536, 1105


class Forward(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after every read, which is slow, and fails where the length is wrong."""

    def seekable(self) -> bool:
        return False


class Decoder(NamedTuple):
    file: soundfile.SoundFile
    view: FileView | None = None
    is_short: Callable[[int], bool] = lambda frames: False
    """Whether sound may be missing, if it ends after so many frames."""
    wave: Wave | None = None
    priming: int = 0
    """The frames at its start that are the codec's own silence."""

    def close(self) -> None:
        self.file.close()
        if self.view:
            self.view.close()


def open_decoder(path: Path) -> Decoder:
    if not path.is_file():  # A pipe can be read only once.
        return Decoder(Forward(path))
    if wave := survey(path):
        return _wave(path, wave)
    start = after_tags(path)
    head = read_at(path, start, FIRST_FRAME_WITHIN)
    if head.startswith(b"fLaC") and len(head) > FLAC_TOTAL + 5:
        return _flac(path, start, head)
    frame = MP3_FRAME.search(head)
    if frame and (not head[: frame.start()].strip(b"\0") or _is_mp3(path, head)):
        return _mp3(path, start + frame.start(), head[frame.start() :])
    return _other(path, head)


def _other(path: Path, head: bytes) -> Decoder:
    """Of these formats it can only be told that something was not read."""
    file = Forward(path)
    sizes = re.findall(r": (\d+) \(should be (\d+)\)", file.extra_info)
    is_short = any(
        0 < int(stated) < PLACEHOLDER and abs(int(stated) - int(real)) > LONGEST_HEADER
        for stated, real in sizes
    )
    if head.startswith(b"OggS"):
        last_page = read_at(path, path.stat().st_size - LONGEST_PAGE, LONGEST_PAGE).rpartition(b"OggS\0")[2]
        is_short = "lacks an end-of-stream" in file.extra_info or last_page[9:13] != head[14:18]  # A chain.
    stated_frames = file.frames
    return Decoder(
        file, is_short=lambda frames: is_short or (head.startswith(b"OggS") and frames < stated_frames)
    )


def _is_mp3(path: Path, head: bytes) -> bool:
    """One that was cut from a stream begins in the middle of a frame."""
    return path.suffix.lower() == ".mp3" and not head.startswith((b"RIFF", b"OggS", b"FORM"))


def _wave(path: Path, wave: Wave) -> Decoder:
    file, view = Forward(path), None
    if file.subtype.startswith(UNPACKED) and (not wave.is_as_stated or not file.frames):
        with file:
            view = FileView(path, wave.start, wave.end)
            file = Forward(view, "r", file.samplerate, file.channels, file.subtype, "LITTLE", "RAW")
    return Decoder(file, view, lambda _: wave.is_short, wave)


def _flac(path: Path, start: int, head: bytes) -> Decoder:
    stated = int.from_bytes(head[FLAC_TOTAL : FLAC_TOTAL + 5]) % (1 << 36)
    least, most = int.from_bytes(head[8:10]), int.from_bytes(head[10:12])
    view = FileView(
        path, start, before_tags(path), (FLAC_TOTAL, bytes([head[FLAC_TOTAL] & 0xF0, 0, 0, 0, 0]))
    )

    def is_short(frames: int) -> bool:
        """Only a stream's last block may be smaller than the others."""
        return frames != stated and not frames % most if least == most > 0 else frames < stated

    return Decoder(Forward(view), view, is_short)


def _mp3(path: Path, start: int, head: bytes) -> Decoder:
    """libsndfile stops at the count in a first frame, or at one that it guesses from that frame's rate."""
    end = max(start, before_tags(path))
    tag = re.search(rb"(?:Xing|Info)\0\0\0([\1\3\5\7\x09\x0b\x0d\x0f])", head[:48])
    if not tag:
        view = FileView(path, start, end, claimed=GREATEST_RATE_RATIO * (end - start) + 2 * ID3_V1)
        return Decoder(Forward(view), view, priming=MP3_DELAY)
    has_size = bool(tag[1][0] & 2)
    stated = int.from_bytes(head[tag.end() + 4 : tag.end() + 8]) if has_size else 0
    if abs(stated - (end - start)) <= ID3_V1:
        return Decoder(Forward(view := FileView(path, start, end)), view)
    counts = (1 << 30).to_bytes(4) + ((end - start) % (1 << 32)).to_bytes(4) * has_size
    view = FileView(path, start, end, (tag.end(), counts))
    return Decoder(Forward(view), view, lambda _: stated > end - start)

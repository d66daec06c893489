"""What a file's name says that it holds."""

import re
from pathlib import PurePath

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd", ".sph"}
    | {".flac", ".ogg", ".oga", ".opus", ".mp3", ".mp2"}
)
MIDI_SUFFIXES = frozenset({".mid", ".midi", ".kar", ".smf", ".rmi"})
EVTAF_SUFFIX = ".cbin"
RECORDING_SUFFIXES = AUDIO_SUFFIXES | MIDI_SUFFIXES | {EVTAF_SUFFIX}
UNREADABLE_SUFFIXES = frozenset(
    {".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", ".ac3", ".ape", ".wv", ".mka", ".w4v", ".wac"}
    | {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mts", ".wmv"}
)
"""Recordings all the same, so they are named and not passed over."""
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
ANNOTATION_SUFFIXES = TABLE_SUFFIXES | {".mat", ".textgrid"}

ENDINGS = (
    r"\.csv",
    r"\.tsv",
    r"\.not\.mat",
    r"\.textgrid",
    r"(?:\.table\.\d+)?\.selections\.txt",
    r"_annotations\.csv",
    r"\.annot\.csv",
    r"\.(?:audacity|labels)\.txt",
    r"\.txt",
    r"\.birdnet\.(?:selection\.table\.txt|results\.(?:csv|txt))",
)
"""An annotation is named as its recording, with or without the suffix, plus one of these. The first wins."""
_ANNOTATION = re.compile(
    f"(.+?)(?:{'|'.join(f'({ending})' for ending in ENDINGS)})", re.IGNORECASE | re.DOTALL
)


def annotated_name(name: str) -> tuple[str, int] | None:
    """The name of the recording that an annotation is for, and the rank of its ending."""
    match = _ANNOTATION.fullmatch(name)
    return (match[1], match.lastindex or 0) if match else None


def stem_of(recording: str) -> str:
    return PurePath(recording).stem if PurePath(recording).suffix.lower() in RECORDING_SUFFIXES else recording

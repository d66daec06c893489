"""The notes of one voice or instrument."""

from echoic.config import presets
from echoic.stream.segment.kind import SoundKind
from echoic.stream.segment.music.segmenter import MusicSegmenter

KIND = SoundKind(
    name="music",
    segmenter=lambda settings, rate: MusicSegmenter(settings.music, rate),
    defaults=presets.NOTES,
)

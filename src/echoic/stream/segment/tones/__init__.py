"""Steady tones, named by their place in a pool of frequencies."""

from echoic.config import presets
from echoic.stream.segment.kind import SoundKind
from echoic.stream.segment.tones.segmenter import ToneSegmenter

KIND = SoundKind(
    name="tones", segmenter=lambda settings, rate: ToneSegmenter(settings.tones, rate), defaults=presets.TONES
)

"""The syllables of a bird, or of another singer."""

from echoic.config import presets
from echoic.config.birdsong import FEATURE_SETTINGS
from echoic.stream.segment.birdsong.segmenter import BirdsongSegmenter
from echoic.stream.segment.kind import SoundKind, two_beeps

SONG_TOP_HZ = 10_000.0

KIND = SoundKind(
    name="birdsong",
    segmenter=lambda settings, rate: BirdsongSegmenter(settings.birdsong, rate),
    defaults=presets.BIRDSONG,
    feature_identity=lambda settings: [getattr(settings.birdsong, key) for key in FEATURE_SETTINGS],
    display_top_hz=lambda settings: settings.birdsong.high_hz or SONG_TOP_HZ,
    warm_up_sound=lambda settings, rate: two_beeps(1.5 * settings.birdsong.low_hz, rate),
    is_ambient=True,
    is_song=True,
)

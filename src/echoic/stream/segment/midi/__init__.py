"""Notes and chords from MIDI, which is cut the same way under every preset."""

from echoic.config import presets
from echoic.stream.segment.kind import SoundKind

KIND = SoundKind(name="midi", segmenter=None, defaults=presets.NOTES)

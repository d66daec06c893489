"""Opens the source that `--source` names."""

from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.stream.sources.base import Source
from echoic.stream.sources.files import open_file
from echoic.stream.sources.microphone import Microphone
from echoic.stream.sources.midi_port import MidiPort
from echoic.stream.sources.raw_pcm import RawPcm
from echoic.stream.sources.replay import Replay


def open_source(text: str, settings: InputSettings) -> Source:
    """`mic[:NAME]`, `midi[:PORT]`, `-` for raw PCM, or a file to play at its own speed."""
    kind, _, name = text.partition(":")
    if kind == "mic":
        return Microphone(name or None, settings)
    if kind == "midi":
        return MidiPort(name or None)
    if text == "-":
        return RawPcm(settings)
    return Replay(open_file(Path(text), settings))

"""Opens the source that one or more streams name."""

from collections.abc import Sequence
from pathlib import Path

from echoic.config.settings import Settings
from echoic.errors import SettingsError
from echoic.formats.channels import check_channel
from echoic.formats.files import open_file
from echoic.stream.segment.registry import kind_of
from echoic.stream.sources.base import Source
from echoic.stream.sources.microphone import Microphone
from echoic.stream.sources.midi_port import MidiPort
from echoic.stream.sources.pushed import PushedSymbols
from echoic.stream.sources.raw_pcm import CommandOutput, RawPcm
from echoic.stream.sources.replay import Replay


def sharing_key(settings: Settings) -> object:
    """Streams with the same key listen to channels of one source."""
    if not settings.source:
        raise SettingsError(
            f"the stream {settings.stream} has no source: give --source, or `source` in its settings"
        )
    if settings.source == "command":
        return settings.input.command
    return (
        settings.source
        if settings.source == "-" or settings.source.partition(":")[0] == "mic"
        else id(settings)
    )


def open_source(streams: Sequence[Settings]) -> Source:
    """`mic[:NAME]`, `midi[:PORT]`, `-` or `command` for raw PCM, `mqtt`, or a file to play in real time."""
    text, settings = streams[0].source or "", streams[0].input
    kind, _, name = text.partition(":")
    wanted = (channel for stream in streams for channel in (stream.input.channel, *stream.recorder.channels))
    channels = max(channel if isinstance(channel, int) else 1 for channel in wanted)
    if len({(stream.input.rate, stream.input.channels, stream.input.format) for stream in streams}) > 1:
        raise SettingsError(
            f"the streams on {text} must agree on input.rate, input.channels and input.format"
        )
    if kind == "mic":
        players = [
            stream.actions for stream in streams if any(rule.stimuli for rule in stream.rules.values())
        ]
        if len({actions.output for actions in players}) > 1:
            raise SettingsError(f"the streams on {text} must agree on actions.output")
        outputs = max((actions.output_channel for actions in players), default=0)
        is_urgent = any(
            stream.rules or stream.output.lsl or not kind_of(stream).is_ambient for stream in streams
        )
        output = players[0].output if players else None
        return Microphone(name or None, channels, settings.rate, output, outputs, is_urgent=is_urgent)
    if kind == "midi":
        return MidiPort(name or None)
    if text in ("-", "command"):
        check_channel("the raw PCM", channels, settings.channels)
        return RawPcm(settings) if text == "-" else CommandOutput(settings)
    return PushedSymbols() if text == "mqtt" else Replay(open_file(Path(text), settings), channels)

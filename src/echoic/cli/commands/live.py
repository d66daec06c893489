"""Commands that listen in real time."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from echoic.cli.common import (
    Assignments,
    Config,
    Model,
    Preset,
    State,
    StreamName,
    check_settings,
    complain,
    overrides_from,
    settings_from,
)
from echoic.errors import DeviceError

Broker = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The broker, as mqtt://HOST[:PORT]. Default: an embedded one."),
]
Source = Annotated[
    str | None,
    typer.Option("--source", metavar="SOURCE", help="mic[:NAME], midi[:PORT], - (raw PCM), mqtt or a file."),
]


def demo(
    trials: Annotated[
        int, typer.Option(min=1, max=100, help="Trials of 10 s; more leave time to open the page.")
    ] = 1,
    mqtt: Broker = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Watch echoic hear random tones turn into a pattern. Needs no sound card."""
    settings = settings_from("tones", config, assignments, {"mqtt.url": mqtt, "stream": "demo"})
    from echoic.cli.demo import watch_demo
    from echoic.cli.running import run_until_stopped

    run_until_stopped(watch_demo(settings, trials))


def devices(config: Config = None, assignments: Assignments = None) -> None:
    """List the sound and MIDI inputs, as --source takes them."""
    check_settings(config, assignments)
    from echoic.stream.sources.alsa_cards import card_of, cards, identity
    from echoic.stream.sources.midi_port import midi_systems
    from echoic.stream.sources.sound_devices import devices as sound_devices

    lines, present = [], cards()
    try:
        for device in sound_devices():
            details = f"{device['max_input_channels']} channels at {device['default_samplerate']:.0f} Hz"
            name, card = identity(device["name"], present), card_of(device["name"], present)
            if card or not present:
                details += f"; for now also mic:{present.index(card) if card else device['index']}"
            warning = "" if name else "; it cannot be told from its twin once it is unplugged"
            lines.append(f"mic:{name or device['name']}\t{details}{warning}")
    except DeviceError as error:
        complain(error)
    try:
        lines += [f"midi:{port}" for _, ports in midi_systems() for port in ports]
    except DeviceError as error:
        complain(error)
    print(*lines or ["No sound or MIDI inputs were found."], sep="\n")


def run(
    source: Source = None,
    preset: Preset = None,
    model: Model = None,
    mqtt: Broker = None,
    stream: StreamName = None,
    state: State = None,
    jsonl: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also append events here; - is standard output.")
    ] = None,
    arm: Annotated[bool, typer.Option("--arm", help="Carry out the rules' actions.")] = False,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Listen live and publish events over MQTT, until the input ends or Ctrl-C."""
    if sys.platform != "win32":  # A reload that comes while it starts must not end it.
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    from echoic.config.load import load_streams

    options = {
        "source": source,
        "model": model,
        "mqtt.url": mqtt,
        "stream": stream,
        "state": state,
        "output.jsonl": jsonl,
    }
    load = partial(load_streams, preset, config, overrides_from(assignments, options))
    streams = load()
    from echoic.cli.running import listen, run_until_stopped

    run_until_stopped(listen(streams, arm=arm, reload=load if config else None))


def latency(
    source: Source = None,
    mqtt: Broker = None,
    count: Annotated[int, typer.Option(min=5, max=10_000, help="How many tones to time.")] = 100,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Time your rig, with its output wired or played back into its input. It plays quiet tones."""
    settings = settings_from("tones", config, assignments, {"source": source, "mqtt.url": mqtt})
    from echoic.cli.latency import measure_latency
    from echoic.cli.running import run_until_stopped

    run_until_stopped(measure_latency(settings, count))

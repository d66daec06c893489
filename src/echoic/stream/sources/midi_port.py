"""Live MIDI ports."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import mido

from echoic.blocks import Block, Midi, Origin
from echoic.errors import DeviceError, missing_extra
from echoic.stream.sources.pushed import Pushed

VIRTUAL = "virtual"


@contextmanager
def _quiet() -> Iterator[None]:
    """ALSA and JACK write to standard error when they are absent."""
    sys.stderr.flush()
    saved, sink = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)


def midi_systems(kind: str = "input") -> list[tuple[Any, list[str]]]:
    """Each MIDI system that answers, such as ALSA or JACK, with the names of its inputs or outputs."""
    try:
        from mido.backends.rtmidi import get_api_names
    except ModuleNotFoundError:
        raise DeviceError(missing_extra("a MIDI port", "midi-ports")) from None
    except ImportError as error:
        raise DeviceError(f"rtmidi cannot load ({error}): on Debian, `apt install libasound2`") from None
    systems = []
    for api in get_api_names():
        backend = mido.Backend(f"mido.backends.rtmidi/{api}")
        with _quiet(), suppress(OSError):
            systems.append((backend, getattr(backend, f"get_{kind}_names")()))
    return systems


def open_port(name: str | None, kind: str) -> Any:
    """The first port whose name contains `name`, or a new port for other programs if it is `virtual`."""
    systems = midi_systems(kind)
    if not systems:
        raise DeviceError("there is no MIDI system: load ALSA's sequencer or start JACK")
    ports = [(backend, port) for backend, names in systems for port in names]
    matching = [
        entry
        for entry in ports
        if (name.lower() in entry[1].lower() if name else "through" not in entry[1].lower())
    ]
    try:
        with _quiet():
            if name == VIRTUAL:
                return getattr(systems[0][0], f"open_{kind}")(
                    kind.removesuffix("put"), virtual=True, client_name="echoic"
                )
            if matching:
                return getattr(matching[0][0], f"open_{kind}")(matching[0][1])
    except (OSError, RuntimeError) as error:  # The latter: Windows has no virtual ports.
        raise DeviceError(f"cannot open the MIDI port {name or ''}: {error}") from None
    wanted = f"no MIDI {kind} matches {name!r}" if name else "no MIDI instrument is connected"
    raise DeviceError(f"{wanted}: choose from {', '.join([*(port for _, port in ports), VIRTUAL])}")


def lasting_name(port: str) -> str:
    """ALSA and Windows end a name with numbers that change when the instrument is plugged in again."""
    return re.sub(r" \d+$" if sys.platform == "win32" else r" \d+:\d+$", "", port)


class MidiPort(Pushed):
    def __init__(self, name: str | None) -> None:
        self._port, self._virtual = open_port(name, "input"), name == VIRTUAL
        super().__init__(Origin(f"midi:{VIRTUAL if self._virtual else self._port.name}", "midi"))

    def blocks(self) -> Iterator[Block]:
        self._port.callback = self._receive
        return super().blocks()

    def _receive(self, message: Any) -> None:
        if message.type in ("note_on", "note_off", "control_change"):
            self.put(message.bytes())

    def _block(self, time: float, message: list[int]) -> Block:
        return Midi(time, *message)

    def watch(self) -> None:
        if self._virtual or self._closed.is_set():
            return
        if self.is_lost:
            with suppress(DeviceError):
                self._port = open_port(lasting_name(self._port.name), "input")
                self._port.callback, self.is_lost = self._receive, False
        elif self._port.name not in self._port._rt.get_ports():
            self.is_lost = True
            self._port.close()

    def close(self) -> None:
        super().close()
        self._port.close()

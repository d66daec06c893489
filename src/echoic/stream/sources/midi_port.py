"""A live MIDI input."""

import os
import queue
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import mido

from echoic.errors import DeviceError
from echoic.stream.blocks import TICK, Block, Lost, Midi, Origin, Tick
from echoic.stream.sources.base import Source

VIRTUAL = "virtual"
BACKLOG = 10_000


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


def midi_systems() -> list[tuple[Any, list[str]]]:
    """Each MIDI system that answers, such as ALSA or JACK, with the names of its inputs."""
    try:
        from mido.backends.rtmidi import get_api_names
    except ImportError as error:
        raise DeviceError(f"MIDI ports need python-rtmidi ({error}): pip install python-rtmidi") from None
    systems = []
    for api in get_api_names():
        backend = mido.Backend(f"mido.backends.rtmidi/{api}")
        with _quiet(), suppress(SystemError, OSError):
            systems.append((backend, backend.get_input_names()))
    return systems


class MidiPort(Source):
    """The first port whose name contains `name`, or a new port for other programs if it is `virtual`."""

    def __init__(self, name: str | None) -> None:
        self._messages: queue.Queue[tuple[float, list[int]]] = queue.Queue(BACKLOG)
        self._overflowed = False
        backend, port = _choose(name)
        try:
            with _quiet():
                self._port = backend.open_input(
                    port or "in", virtual=port is None, client_name=None if port else "echoic"
                )
        except (SystemError, OSError) as error:
            raise DeviceError(f"cannot open the MIDI port {port or VIRTUAL}: {error}") from None
        super().__init__(Origin(f"midi:{port or VIRTUAL}", "midi"))

    def _receive(self, message: Any) -> None:
        if message.type in ("note_on", "note_off", "control_change"):
            try:
                self._messages.put_nowait((time.perf_counter(), message.bytes()))
            except queue.Full:
                self._overflowed = True

    def blocks(self) -> Iterator[Block]:
        start, now = time.perf_counter(), 0.0
        self.clock.start(0.0, start)
        self._port.callback = self._receive
        while not self._closed.is_set():
            try:
                arrival, data = self._messages.get(timeout=TICK)
                now = max(now, arrival - start)
                yield Midi(now, *data)
            except queue.Empty:
                before, now = now, time.perf_counter() - start
                overflowed, self._overflowed = self._overflowed, False
                yield Lost(now - before, "backlog") if overflowed else Tick(now)

    def close(self) -> None:
        super().close()
        self._port.close()


def _choose(name: str | None) -> tuple[Any, str | None]:
    systems = midi_systems()
    if not systems:
        raise DeviceError("there is no MIDI system: load ALSA's sequencer or start JACK")
    if name == VIRTUAL:
        return systems[0][0], None
    ports = [(backend, port) for backend, names in systems for port in names]
    for backend, port in ports:
        if name.lower() in port.lower() if name else "through" not in port.lower():
            return backend, port
    choices = ", ".join(f"midi:{port}" for _, port in [*ports, (None, VIRTUAL)])
    wanted = f"no MIDI input matches {name!r}" if name else "no MIDI instrument is connected"
    raise DeviceError(f"{wanted}: choose from {choices}")

"""The process that owns the sound card. It copies blocks to its parent through a pipe, and plays stimuli.

In the main process, a callback would lose audio whenever another thread held the GIL, and PortAudio
can neither be closed nor reopened once its device or server has gone.

The parent writes a JSON request on one line and reads a JSON reply on one line. After that it writes
`COMMAND`s, and reads `MESSAGE`s. Samples follow a `LOAD` or a `BLOCK`, as interleaved float32.
"""

import gc
import json
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from echoic.errors import DeviceError
from echoic.stream.sources.alsa_cards import ADDRESS, card_of, cards, identity
from echoic.stream.sources.sound_devices import ALSA, channels_to_open, find_device, portaudio, system_of

COMMAND = struct.Struct("=Bqqqq")
"""`LOAD` stimulus, frames, channel; `PLAY` stimulus, ticket, frame range; `CANCEL` stimulus, ticket, ramp."""
LOAD, START, PLAY, CANCEL = range(4)
MESSAGE = struct.Struct("=Bqqd")
"""Its kind, a frame number, a count of frames (or for a stimulus its ticket), and the time."""
BLOCK, BLOCK_AFTER_OVERFLOW, PLAYED, TOO_LATE, BUSY, CANCELLED, STOPPED = range(7)
BACKLOG_SECONDS = 10
"""How much audio may wait for the parent. Later blocks are dropped, which shows in the frame numbers."""
STALL_SECONDS, DEEP_BUFFER_SECONDS, LEAVING_SECONDS = 1.5, 0.1, 0.5


class Order(NamedTuple):
    stimulus: int
    ticket: int
    first: int
    last: int


class Playing(NamedTuple):
    start: int
    samples: "memoryview[float]"
    order: Order | None
    """None once it is fading out."""


def faded(samples: "memoryview[float]", ramp: int) -> "memoryview[float]":
    head = np.asarray(samples[:ramp])
    gains = np.cos(np.pi / 2 * (np.arange(len(head)) + 0.5) / ramp) ** 2
    return memoryview((head * gains).astype(np.float32).tobytes()).cast("f")


class Capture:
    def __init__(
        self,
        name: str | None,
        channels: int,
        rate: int | None,
        output: str | None,
        outputs: int,
        is_urgent: bool,
    ) -> None:
        sounddevice, device = portaudio(), find_device(name, "input")
        system, channels = system_of(device), channels_to_open(device, "input", channels)
        latency = "low" if is_urgent or system != ALSA else DEEP_BUFFER_SECONDS
        try:
            if outputs:
                is_duplex = not output and device["max_output_channels"]
                speaker = device if is_duplex else find_device(output, "output", system)
                outputs = channels_to_open(speaker, "output", outputs)
                _check_rate(speaker, outputs, rate or device["default_samplerate"])
                rate = rate or round(device["default_samplerate"])
                ends = (device["index"], speaker["index"]), (channels, outputs)
                self._stream = sounddevice.Stream(rate, 0, *ends, "float32", "low", callback=self._exchange)
            else:
                self._stream = sounddevice.RawInputStream(
                    rate, 0, device["index"], channels, "float32", latency, callback=self._hand_over
                )
        except sounddevice.PortAudioError as error:
            raise DeviceError(
                f"cannot open {device['name']} ({error.args[0]}): "
                f"it has {device['max_input_channels']} inputs at {device['default_samplerate']:.0f} Hz; "
                "check the channels and input.rate, and that no other program holds it"
            ) from None
        heard, played = self._stream.latency if outputs else (self._stream.latency, 0.0)
        present = cards()
        if system == ALSA and ADDRESS.search(device["name"]) and not card_of(device["name"], present):
            raise DeviceError(f"{device['name']} was unplugged as it was opened")
        self.reply = {
            "name": device["name"],
            "identity": identity(device["name"], present),
            "is_card": card_of(device["name"], present) is not None,
            "system": system,
            "channels": channels,
            "rate": round(self._stream.samplerate),
            # ALSA states the size of its buffer, but hands each block over as soon as it is full.
            "input_latency": 0.0 if system == ALSA else heard,
            "round_trip": heard + played,
        }
        self._messages: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
        self._leaving = threading.Lock()
        self._captured = self._queued = self._sent = 0
        self._stimuli: dict[int, tuple[int, memoryview[float]]] = {}
        self._orders: deque[Order] = deque()
        self._cancelled: dict[int, int] = {}
        """For a stimulus, the ticket up to which it is no longer wanted."""
        self._ramps: dict[int, int] = {}
        self._playing: dict[int, Playing] = {}
        """For each channel that is busy."""

    def _hand_over(self, samples: Any, frames: int, _times: Any, status: Any) -> None:
        if self._queued - self._sent < BACKLOG_SECONDS * self.reply["rate"]:
            # In duplex, an underrun of the output restarts the input too.
            kind = BLOCK_AFTER_OVERFLOW if status.input_overflow or status.output_underflow else BLOCK
            self._messages.put(
                (frames, MESSAGE.pack(kind, self._captured, frames, time.perf_counter()) + bytes(samples))
            )
            self._queued += frames
        self._captured += frames

    def _exchange(self, samples: Any, output: Any, frames: int, times: Any, status: Any) -> None:
        now = self._captured
        output.fill(0)
        self._fade_cancelled(now)
        for _ in range(len(self._orders)):
            order = self._orders.popleft()
            if order.ticket <= self._cancelled.get(order.stimulus, -1):
                self._messages.put((0, MESSAGE.pack(CANCELLED, now, order.ticket, 0.0)))
                continue
            if order.first >= now + frames:
                self._orders.append(order)
                continue
            (channel, stimulus), start = self._stimuli[order.stimulus], max(order.first, now)
            outcome = TOO_LATE if start > order.last else BUSY if channel in self._playing else PLAYED
            if outcome == PLAYED:
                self._playing[channel] = Playing(start, stimulus, order)
            self._messages.put((0, MESSAGE.pack(outcome, start, order.ticket, 0.0)))
        for channel, (start, stimulus, _) in list(self._playing.items()):
            part, offset = stimulus[max(0, now - start) : now + frames - start], max(0, start - now)
            output[offset : offset + len(part), channel] = part
            if start + len(stimulus) <= now + frames:
                del self._playing[channel]
        self._hand_over(samples, frames, times, status)

    def _fade_cancelled(self, now: int) -> None:
        for channel, (start, samples, order) in self._playing.items():
            if order and order.ticket <= self._cancelled.get(order.stimulus, -1):
                tail = faded(samples[now - start :], self._ramps[order.stimulus])
                self._playing[channel] = Playing(now, tail, None)
                self._messages.put((0, MESSAGE.pack(STOPPED, now + len(tail), order.stimulus, 0.0)))

    def obey(self, started: threading.Event) -> None:
        """Take commands until the parent goes."""
        while len(command := sys.stdin.buffer.read(COMMAND.size)) == COMMAND.size:
            kind, *numbers = COMMAND.unpack(command)
            if kind == LOAD:
                self._stimuli[numbers[0]] = (
                    numbers[2],
                    memoryview(sys.stdin.buffer.read(4 * numbers[1])).cast("f"),
                )
            elif kind == PLAY:
                self._orders.append(Order(*numbers))
            elif kind == CANCEL:
                self._ramps[numbers[0]] = numbers[2]
                self._cancelled[numbers[0]] = numbers[1]
            else:
                started.set()
        self.leave()

    def leave(self) -> None:
        """A sound server may stall all its clients for one that vanishes. Closing may hang, though."""
        threading.Timer(LEAVING_SECONDS, os._exit, [1]).start()
        with self._leaving:
            self._stream.close()
            portaudio()._terminate()
            os._exit(0)

    def serve(self) -> None:
        """Pass messages on until the card falls silent."""
        started = threading.Event()
        threading.Thread(target=self.obey, args=(started,), daemon=True).start()
        started.wait()
        gc.disable()
        self._stream.start()
        with suppress(OSError):
            while True:
                frames, message = self._messages.get(timeout=STALL_SECONDS)
                _send(message)
                self._sent += frames
        self.leave()


def _check_rate(speaker: Any, channels: int, rate: float) -> None:
    try:
        portaudio().check_output_settings(speaker["index"], channels, "float32", samplerate=rate)
    except portaudio().PortAudioError as error:
        raise DeviceError(
            f"{speaker['name']} cannot play channel {channels} at the input's {rate:.0f} Hz "
            f"({error.args[0]}); its own rate is {speaker['default_samplerate']:.0f} Hz: "
            "set input.rate, or another actions.output"
        ) from None


def _send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C here too, despite the new session.
    try:
        capture = Capture(**json.loads(sys.stdin.buffer.readline()))
        _send(json.dumps(capture.reply).encode() + b"\n")
        capture.serve()
    except DeviceError as error:
        _send(json.dumps({"error": str(error)}).encode() + b"\n")
    finally:
        os._exit(1)  # An orderly exit hangs in PortAudio if the device has gone.


if __name__ == "__main__":
    main()

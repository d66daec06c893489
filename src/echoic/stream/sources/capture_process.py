"""The process that owns the sound card. It only copies blocks to its parent, through a pipe.

In the main process, a callback would lose audio whenever another thread held the GIL, and PortAudio
can neither be closed nor reopened once its device or server has gone.

The parent writes a JSON request on one line and reads a JSON reply on one line. It then writes an empty
line to start, and reads blocks: each a `BLOCK_HEADER` and interleaved float32 frames.
"""

import gc
import json
import os
import queue
import struct
import sys
import threading
import time
from typing import Any

from echoic.errors import DeviceError

BLOCK_HEADER = struct.Struct("=qId?")
"""The number of the first frame, the count of frames, when they arrived, and whether the card overflowed."""
BACKLOG_SECONDS = 10
"""How much audio may wait for the parent. Later blocks are dropped, which shows in the frame numbers."""
STALL_SECONDS = 1.5


def portaudio() -> Any:
    """The sounddevice module."""
    try:
        import sounddevice
    except OSError:
        raise DeviceError("PortAudio is not installed: on Debian, `apt install libportaudio2`") from None
    return sounddevice


def input_devices() -> list[dict[str, Any]]:
    return [device for device in portaudio().query_devices() if device["max_input_channels"] > 0]


class Capture:
    def __init__(self, name: str | None, channels: int, rate: int | None) -> None:
        sounddevice = portaudio()
        try:
            device = sounddevice.query_devices(int(name) if name and name.isdecimal() else name, "input")
        except (ValueError, sounddevice.PortAudioError):
            names = ", ".join(f"mic:{device['name']}" for device in input_devices())
            wanted = f"no single sound input matches {name!r}" if name else "there is no default sound input"
            raise DeviceError(f"{wanted}: " + (f"choose from {names}" if names else "connect one")) from None
        try:
            self._stream = sounddevice.RawInputStream(
                rate, 0, device["index"], channels, "float32", "low", callback=self._hand_over
            )
        except sounddevice.PortAudioError as error:
            raise DeviceError(
                f"cannot open {device['name']} ({error.args[0]}): "
                f"it has {device['max_input_channels']} inputs at {device['default_samplerate']:.0f} Hz; "
                "check input.channel and input.rate, and that no other program holds it"
            ) from None
        self.reply = {
            "name": device["name"],
            "rate": round(self._stream.samplerate),
            "latency": self._stream.latency,
        }
        self._blocks: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
        self._captured = self._queued = self._sent = 0

    def _hand_over(self, samples: Any, frames: int, _times: Any, status: Any) -> None:
        if self._queued - self._sent < BACKLOG_SECONDS * self.reply["rate"]:
            header = BLOCK_HEADER.pack(self._captured, frames, time.perf_counter(), status.input_overflow)
            self._blocks.put((frames, header + bytes(samples)))
            self._queued += frames
        self._captured += frames

    def serve(self) -> None:
        """Pass blocks on until the card falls silent."""
        self._stream.start()
        while True:
            frames, block = self._blocks.get(timeout=STALL_SECONDS)
            _send(block)
            self._sent += frames


def _send(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _exit_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    try:
        capture = Capture(**json.loads(sys.stdin.buffer.readline()))
        _send(json.dumps(capture.reply).encode() + b"\n")
        sys.stdin.buffer.readline()
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        gc.disable()
        capture.serve()
    except DeviceError as error:
        _send(json.dumps({"error": str(error)}).encode() + b"\n")
    finally:
        os._exit(1)  # An orderly exit hangs in PortAudio if the device has gone.


if __name__ == "__main__":
    main()

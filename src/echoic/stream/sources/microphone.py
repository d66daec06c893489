"""A sound card's input, captured by a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from echoic.config.settings import InputSettings
from echoic.errors import DeviceError
from echoic.stream.blocks import Block, Lost, Origin
from echoic.stream.sources import capture_process
from echoic.stream.sources.base import Source, one_channel
from echoic.stream.sources.capture_process import BLOCK_HEADER


class Microphone(Source):
    def __init__(self, name: str | None, settings: InputSettings) -> None:
        self._channel = settings.channel or 1
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", capture_process.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the capture in order.
        )
        assert self._process.stdin and self._process.stdout
        self._to_capture, self._from_capture = self._process.stdin, self._process.stdout
        self._send(json.dumps({"name": name, "channels": self._channel, "rate": settings.rate}))
        reply = json.loads(self._from_capture.readline() or '{"error": "PortAudio failed to start"}')
        if "error" in reply:
            self._process.wait()
            raise DeviceError(reply["error"])
        super().__init__(Origin(f"mic:{reply['name']}", "audio", reply["rate"]))
        self._latency = float(reply["latency"])

    def _send(self, line: str) -> None:
        self._to_capture.write(line.encode() + b"\n")
        self._to_capture.flush()

    def blocks(self) -> Iterator[Block]:
        rate, expected_frame, position = self.origin.rate, 0, 0
        self._send("")
        while len(header := self._from_capture.read(BLOCK_HEADER.size)) == BLOCK_HEADER.size:
            first_frame, count, arrival, overflowed = BLOCK_HEADER.unpack(header)
            size = 4 * count * self._channel
            if len(data := self._from_capture.read(size)) < size:
                break
            if dropped := first_frame - expected_frame:
                yield Lost(dropped / rate, "backlog")
            expected_frame, position = first_frame + count, position + dropped + count
            # The driver's latency counts from a block's first frame; its last one is that much fresher.
            captured = arrival - max(0.0, self._latency - count / rate)
            # The card does not say how much it lost, but the block is late by just that.
            late = round((captured - self.clock.moment(position / rate)) * rate)
            if overflowed and first_frame and late > count / 2:
                position += late
                yield Lost(late / rate, "overflow")
            self.clock.observe(position / rate, captured)
            yield one_channel(np.frombuffer(data, np.float32).reshape(count, -1), self._channel)
        if not self._closed.is_set():
            raise DeviceError(
                f"{self.origin.name} stopped delivering sound: check the device and start again"
            )

    def close(self) -> None:
        super().close()
        self._process.kill()
        self._process.wait()

"""A sound card, captured by a process of its own and reopened by name whenever it fails."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import IO, Any

import numpy as np

from echoic.blocks import Block, Lost, Origin
from echoic.compiled import Samples
from echoic.errors import DeviceError
from echoic.stream.sources import capture_process
from echoic.stream.sources.base import RETRY_SECONDS, Source
from echoic.stream.sources.capture_process import (
    BUSY,
    CANCEL,
    CANCELLED,
    COMMAND,
    LEAVING_SECONDS,
    LOAD,
    MESSAGE,
    PLAY,
    PLAYED,
    START,
    STOPPED,
    TOO_LATE,
)
from echoic.stream.sources.sound_devices import UNTOLD_LOSSES

OPEN_SECONDS = 10.0
HUNG_SECONDS, SHORTEST_FADE = 3.0, 0.001
SMALLEST_LOSS, CATCH_UP_SECONDS = 0.008, 0.5
OUTCOMES = {PLAYED: "delivered", TOO_LATE: "late", BUSY: "busy", CANCELLED: "disarmed", STOPPED: "stopped"}

Receipt = Callable[[str, float], None]
"""Told a stimulus's outcome and the stream time at which it began; if it is stopped, its end too."""

log = logging.getLogger(__name__)


class Lag:
    """Notices a loss that the driver keeps quiet about: late blocks catch up, unless samples are missing."""

    def __init__(self, rate: int) -> None:
        self._rate, self._least, self._heard = rate, 0, 0

    def samples_lost(self, late: int, frames: int) -> int:
        if late < SMALLEST_LOSS * self._rate:
            self._heard = 0
            return 0
        self._least = min(self._least, late) if self._heard else late
        self._heard += frames
        if self._heard < CATCH_UP_SECONDS * self._rate:
            return 0
        self._heard = 0
        return self._least


class Microphone(Source):
    """Yields blocks with a column for each of at least the first `channels` inputs."""

    def __init__(
        self,
        name: str | None,
        channels: int,
        rate: int | None,
        output: str | None = None,
        outputs: int = 0,
        *,
        is_urgent: bool = True,
    ) -> None:
        self._request = {
            "name": name,
            "channels": channels,
            "rate": rate,
            "output": output,
            "outputs": outputs,
            "is_urgent": is_urgent,
        }
        self.outputs, self._writing = outputs, threading.Lock()
        self._stimuli: list[bytes] = []
        self._receipts: dict[int, tuple[int, Receipt]] = {}
        self._begun: dict[int, Receipt] = {}
        """For each stimulus, that of its latest playing."""
        self._tickets = count()
        self._position = self._skew = 0
        """Stream samples so far, and how many more that is than the capture process has counted."""
        reply = self._launch()
        super().__init__(Origin(f"mic:{reply['name']}", "audio", reply["rate"]))
        # By name from now on, as numbers change when a card is plugged in again.
        self._can_return, self._request["rate"] = reply["identity"] is not None, reply["rate"]
        if reply["is_card"] and "@" not in (name or ""):
            self._request["name"] = reply["identity"]
        elif not name or name.isdecimal():
            self._request["name"] = f"{reply['name']}, {reply['system']}"

    def _launch(self) -> Any:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", capture_process.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the capture in order.
        )
        assert self._process.stdin and self._process.stdout
        self._to_capture: IO[bytes] = self._process.stdin
        self._from_capture: IO[bytes] = self._process.stdout
        patience = threading.Timer(OPEN_SECONDS, self._process.kill)
        patience.daemon = True
        patience.start()
        self._send(json.dumps(self._request).encode() + b"\n")
        reply = json.loads(self._from_capture.readline() or '{"error": "PortAudio failed to start"}')
        patience.cancel()
        if "error" in reply:
            self._process.wait()
            raise DeviceError(reply["error"])
        self._channels, self._tells_losses = reply["channels"], reply["system"] not in UNTOLD_LOSSES
        self._input_latency: float = reply["input_latency"]
        self.round_trip: float = reply["round_trip"]
        return reply

    def _send(self, data: bytes) -> None:
        with self._writing, suppress(OSError, ValueError):  # If it has gone, the reader finds out.
            self._to_capture.write(data)
            self._to_capture.flush()

    def load(self, samples: Samples, channel: int) -> int:
        """Keep a stimulus ready for an output channel, counted from 1. Returns its number."""
        self._stimuli.append(
            COMMAND.pack(LOAD, len(self._stimuli), len(samples), channel - 1, 0) + samples.tobytes()
        )
        self._send(self._stimuli[-1])
        return len(self._stimuli) - 1

    def play(self, stimulus: int, due: float, latest: float, receipt: Receipt) -> None:
        """Start it at a stream time, or as soon after as can be, but not after `latest`."""
        self._receipts[ticket := next(self._tickets)] = stimulus, receipt
        first, last = (round(time * self.origin.rate) - self._skew for time in (due, latest))
        self._send(COMMAND.pack(PLAY, stimulus, ticket, first, last))

    def cancel(self, stimulus: int, ramp: float) -> None:
        """Withdraw its playings that have not begun, and fade out one that has, over `ramp` seconds."""
        frames = round(max(ramp, SHORTEST_FADE) * self.origin.rate)
        self._send(COMMAND.pack(CANCEL, stimulus, next(self._tickets), frames, 0))

    def blocks(self) -> Iterator[Block]:
        resumed = False
        while not self._closed.is_set():
            self._send(COMMAND.pack(START, 0, 0, 0, 0))
            yield from self._capture(resumed)
            self._process.kill()
            self._process.wait()
            self.is_lost = resumed = True
            while self._receipts:
                self._receipts.popitem()[1][1]("failed", self._position / self.origin.rate)
            if not self._can_return and not self._closed.is_set():
                log.warning(
                    "%s has a twin that cannot be told from it, so it is not opened again", self.origin.name
                )
                self._closed.wait()
            while not self._closed.wait(RETRY_SECONDS):
                with suppress(DeviceError):
                    self._launch()
                    self._send(b"".join(self._stimuli))
                    break
        self._process.kill()

    def _capture(self, resumed: bool) -> Iterator[Block]:
        rate, expected_frame, lag = self.origin.rate, 0, Lag(self.origin.rate)
        while len(header := self._from_capture.read(MESSAGE.size)) == MESSAGE.size:
            kind, frame, frames, arrival = MESSAGE.unpack(header)
            if kind in OUTCOMES:
                stimulus, receipt = (
                    (frames, self._begun[frames]) if kind == STOPPED else self._receipts.pop(frames)
                )
                self._begun |= {stimulus: receipt} if kind == PLAYED else {}
                receipt(OUTCOMES[kind], (frame + self._skew) / rate)
                continue
            size = 4 * frames * self._channels
            if len(data := self._from_capture.read(size)) < size:
                return
            if dropped := frame - expected_frame:
                yield Lost(dropped / rate, "backlog")
            expected_frame, self._position = frame + frames, self._position + dropped + frames
            # The driver's latency counts from a block's first frame; its last one is that much fresher.
            captured = arrival - max(0.0, self._input_latency - frames / rate)
            # The card does not say how much it lost, but the block is late by just that.
            late = round((captured - self.clock.moment(self._position / rate)) * rate)
            overflowed = kind != capture_process.BLOCK and frame and late > frames / 2
            if not self._tells_losses and frame and (behind := lag.samples_lost(late, frames)):
                overflowed, late = True, behind
            if overflowed or (resumed and not frame):
                self._position += max(0, late)
                yield Lost(max(0, late) / rate, "overflow" if frame else "device")
            self._skew, self.is_lost = self._position - expected_frame, False
            self.clock.observe(self._position / rate, captured)
            self.last_heard = time.perf_counter()
            yield np.frombuffer(data, np.float32).reshape(frames, -1)

    def watch(self) -> None:
        if self.last_heard and not self.is_lost and time.perf_counter() - self.last_heard > HUNG_SECONDS:
            self.reopen()

    def reopen(self) -> None:
        self._process.kill()

    def close(self) -> None:
        super().close()
        with self._writing, suppress(OSError):
            self._to_capture.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(LEAVING_SECONDS)
        self._process.kill()
        self._process.wait()

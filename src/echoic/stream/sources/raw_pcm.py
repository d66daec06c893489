"""Headerless samples, on standard input or from a command such as ffmpeg."""

import os
import subprocess
import time
from collections.abc import Iterator

import numpy as np

from echoic.blocks import Block, Lost, Origin
from echoic.config.settings import InputSettings
from echoic.errors import DeviceError, InputError, SettingsError
from echoic.stream.sources.base import RETRY_SECONDS, Source

FORMATS = {"s16le": ("<i2", 2**15), "s32le": ("<i4", 2**31), "f32le": ("<f4", 1)}
FILE_SIGNATURES = (b"RIFF", b"fLaC", b"OggS")


class RawPcm(Source):
    """Yields blocks with a column for each channel."""

    def __init__(self, settings: InputSettings, name: str = "stdin") -> None:
        if settings.rate is None:
            raise SettingsError("raw PCM does not state its sample rate: add --set input.rate=HERTZ")
        super().__init__(Origin(name, "audio", settings.rate))
        self._settings, self._position = settings, 0

    def blocks(self) -> Iterator[Block]:
        return self._read(0)

    def watch(self) -> None:
        if self.last_heard and time.perf_counter() - self.last_heard > self._settings.stalled_after:
            self.is_lost = True

    def _read(self, descriptor: int) -> Iterator[Block]:
        layout, full_scale = FORMATS[self._settings.format]
        channels, rate = self._settings.channels, self.origin.rate
        frame_bytes, unread = np.dtype(layout).itemsize * channels, b""
        while not self._closed.is_set() and (data := os.read(descriptor, 1 << 16)):
            unread += data
            if not self._position and unread.startswith(FILE_SIGNATURES):
                raise InputError(
                    f"{self.origin.name} holds a file with a header: pipe raw PCM, or name the file"
                )
            count, now = len(unread) // frame_bytes, time.perf_counter()
            frames = np.frombuffer(unread, layout, count * channels).reshape(count, channels)
            unread = unread[count * frame_bytes :]
            if self.is_lost and self.last_heard:
                missing = max(0, round((now - self.last_heard) * rate) - count)
                self._position += missing
                yield Lost(missing / rate, "device")
            self._position += count
            self.is_lost, self.last_heard = False, now
            self.clock.observe(self._position / rate, now)
            yield np.divide(frames, full_scale, dtype=np.float32)


class CommandOutput(RawPcm):
    """The command is started again whenever it ends or stalls."""

    def __init__(self, settings: InputSettings) -> None:
        if not settings.command:
            raise SettingsError('the source `command` needs input.command = ["ffmpeg", ...]')
        self._command = [word.get_secret_value() for word in settings.command]
        super().__init__(settings, f"command:{self._command[0]}")
        self._launch()

    def _launch(self) -> None:
        try:
            # What it says on standard error could hold a camera's password.
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._process = subprocess.Popen(self._command, start_new_session=True, **pipes)  # type: ignore[call-overload]
        except OSError as error:
            raise DeviceError(f"cannot start {self._command[0]}: {error.strerror}") from None
        self._launched = time.perf_counter()

    def blocks(self) -> Iterator[Block]:
        while True:
            with self._process:
                yield from self._read(self._process.stdout.fileno())
                self._process.kill()
            self.is_lost = True
            if self._closed.wait(4 * RETRY_SECONDS):
                return
            self._launch()

    def watch(self) -> None:
        if time.perf_counter() - max(self.last_heard, self._launched) > self._settings.stalled_after:
            self.reopen()

    def reopen(self) -> None:
        self._process.kill()

    def close(self) -> None:
        super().close()
        self._process.kill()

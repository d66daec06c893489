"""Headerless samples on standard input."""

import os
import time
from collections.abc import Iterator

import numpy as np

from echoic.compiled import Samples
from echoic.config.settings import InputSettings
from echoic.errors import InputError, SettingsError
from echoic.stream.blocks import Origin
from echoic.stream.sources.base import Source, check_channel, one_channel

FORMATS = {"s16le": ("<i2", 2**15), "s32le": ("<i4", 2**31), "f32le": ("<f4", 1)}
FILE_SIGNATURES = (b"RIFF", b"fLaC", b"OggS")


class RawPcm(Source):
    def __init__(self, settings: InputSettings, descriptor: int = 0) -> None:
        if settings.rate is None:
            raise SettingsError("raw PCM does not state its sample rate: add --set input.rate=HERTZ")
        super().__init__(Origin("stdin", "audio", settings.rate))
        check_channel("standard input", settings.channel, settings.channels)
        self._settings, self._descriptor = settings, descriptor

    def blocks(self) -> Iterator[Samples]:
        layout, full_scale = FORMATS[self._settings.format]
        channels = self._settings.channels
        frame_bytes = np.dtype(layout).itemsize * channels
        unread, frames_read = b"", 0
        while not self._closed.is_set() and (data := os.read(self._descriptor, 1 << 16)):
            unread += data
            if not frames_read and unread.startswith(FILE_SIGNATURES):
                raise InputError("standard input holds a file with a header: pipe raw PCM, or name the file")
            count = len(unread) // frame_bytes
            frames = np.frombuffer(unread, layout, count * channels).reshape(count, channels)
            unread = unread[count * frame_bytes :]
            frames_read += count
            self.clock.observe(frames_read / self.origin.rate, time.perf_counter())
            yield one_channel(np.divide(frames, full_scale, dtype=np.float32), self._settings.channel)

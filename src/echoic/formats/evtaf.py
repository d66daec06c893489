"""Recordings of EvTAF: a headerless `.cbin`, described by the `.rec` beside it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoic.blocks import Origin
from echoic.compiled import Samples
from echoic.config.settings import MOST_CHANNELS
from echoic.errors import InputError
from echoic.formats.audio import BLOCK_FRAMES
from echoic.formats.reader import Reader, check_channel, one_channel

EVTAF_SUFFIX = ".cbin"
LONGEST_HEADER = 100_000


class EvtafFile(Reader):
    """The microphone is the first channel; the others carry triggers, so they are never mixed in."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        header = path.with_suffix(".REC" if path.suffix.isupper() else ".rec")
        if not header.is_file():
            raise InputError(f"{path} needs {header.name} beside it, for its sample rate and channels")
        with header.open(encoding="latin-1") as file:
            lines = re.findall(
                r"(?im)^\s*(adfreq|chans|samples)\s*=\s*([\d.,e+]+)\s*$", file.read(LONGEST_HEADER)
            )
        try:
            numbers = {key.lower(): round(float(value.replace(",", "."))) for key, value in lines}
            rate, self._channels = numbers["adfreq"], numbers["chans"]
        except (KeyError, ValueError, OverflowError):
            raise InputError(f"{header} does not state ADFREQ and Chans as numbers") from None
        if not 1 <= self._channels <= MOST_CHANNELS:
            raise InputError(f"{header} states {self._channels} channels: echoic takes 1 to {MOST_CHANNELS}")
        frames, rest = divmod(path.stat().st_size, 2 * self._channels)
        if rest or frames < numbers.get("samples", 1):
            raise InputError(f"{path} is {'cut off' if frames else 'empty'}: copy it again")
        super().__init__(Origin(str(path), "audio", rate))
        check_channel(str(path), channel, self._channels)
        self._path, self._channel = path, channel or 1

    def blocks(self) -> Iterator[Samples]:
        with self._path.open("rb") as file:
            while len(values := np.fromfile(file, ">i2", BLOCK_FRAMES * self._channels)):
                frames = np.divide(values, 2**15, dtype=np.float32).reshape(-1, self._channels)
                yield one_channel(frames, self._channel)

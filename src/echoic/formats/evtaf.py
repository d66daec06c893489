"""Recordings of EvTAF: a headerless `.cbin`, described by the `.rec` beside it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from echoic.blocks import Origin
from echoic.compiled import Samples
from echoic.config.settings import MOST_CHANNELS, InputSettings
from echoic.errors import InputError
from echoic.formats.audio import BLOCK_FRAMES, Recording
from echoic.formats.notices import may_be_cut_off
from echoic.formats.rec_file import rec_numbers, rec_path, rec_text
from echoic.formats.start_time import start_of


class EvtafFile(Recording):
    """The microphone is the first channel, and the others carry triggers."""

    def __init__(self, path: Path, settings: InputSettings) -> None:
        if not (header := rec_path(path)).is_file():
            raise InputError(f"{path} needs {header.name} beside it, for its sample rate and channels")
        numbers = {key: round(value) for key, value in rec_numbers(rec_text(path)).items()}
        if not {"adfreq", "chans"} <= numbers.keys():
            raise InputError(f"{header} does not state ADFREQ and Chans as numbers")
        self._path, rate, self._channels = path, numbers["adfreq"], numbers["chans"]
        if not 1 <= self._channels <= MOST_CHANNELS:
            raise InputError(f"{header} states {self._channels} channels: echoic takes 1 to {MOST_CHANNELS}")
        frames, rest = divmod(path.stat().st_size, 2 * self._channels)
        if not frames:
            raise InputError(f"{path} is empty: copy it again")
        origin = Origin(str(path), "audio", rate, start_of(path, settings))
        super().__init__(origin, self._channels, settings.channel or 1)
        if rest or frames < numbers.get("samples", 1):
            may_be_cut_off(path, frames / rate)

    def frames(self) -> Iterator[Samples]:
        with self._path.open("rb") as file:
            while (
                count := len(values := np.fromfile(file, ">i2", BLOCK_FRAMES * self._channels))
                // self._channels
            ):
                yield np.divide(values[: count * self._channels], 2**15, dtype=np.float32).reshape(count, -1)

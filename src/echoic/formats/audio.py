"""Recordings in any format that libsndfile reads, a block at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from echoic.blocks import Origin, as_samples
from echoic.compiled import Samples
from echoic.config.settings import MOST_CHANNELS, Channel, InputSettings
from echoic.errors import InputError
from echoic.formats.channels import ChannelPicker, check_channel, check_first_is_alive
from echoic.formats.decoders import Decoder, open_decoder
from echoic.formats.notices import may_be_cut_off
from echoic.formats.reader import Reader
from echoic.formats.start_time import start_of

BLOCK_FRAMES = 1 << 15


class Recording(Reader):
    def __init__(self, origin: Origin, channels: int, channel: Channel, *, can_rewind: bool = True) -> None:
        super().__init__(origin)
        check_channel(origin.name, channel, channels)
        self.channels = channels
        self._picker = ChannelPicker(origin.name, channel)
        if channel is None and channels > 1 and can_rewind:
            check_first_is_alive(origin.name, self.frames())

    @abstractmethod
    def frames(self) -> Iterator[Samples]:
        """From the start, with a column for each channel."""

    def blocks(self) -> Iterator[Samples]:
        yield from map(self._picker.pick, self.frames())
        self._picker.remark()


class AudioFile(Recording):
    def __init__(self, path: Path, settings: InputSettings) -> None:
        self._path, self._unused = path, [decoder := _open(path)]
        file = decoder.file
        if not file.frames:
            raise InputError(f"{path} is empty: it holds no samples")
        start = start_of(path, settings, decoder.wave, file.samplerate)
        origin = Origin(str(path), "audio", file.samplerate, start)
        super().__init__(origin, file.channels, settings.channel, can_rewind=path.is_file())

    def close(self) -> None:
        while self._unused:
            self._unused.pop().close()

    def frames(self) -> Iterator[Samples]:
        count, has_ended, is_torn = 0, False, False
        with closing(self._unused.pop() if self._unused else _open(self._path)) as decoder:
            while not has_ended:
                # A read that fails does not say how far it got.
                frames = np.full((BLOCK_FRAMES, decoder.file.channels), np.nan, np.float32)
                try:
                    frames = decoder.file.read(out=frames)
                    has_ended, rest = not len(frames), b""
                    # An MP3 ends quietly where its rate changes.
                    is_torn = has_ended and bool(decoder.view and len(_unread(decoder).strip(b"\0")) > 10_000)
                except soundfile.LibsndfileError:
                    frames, rest = frames[~np.isnan(frames[:, -1])], _unread(decoder)
                    has_ended, is_torn = True, not rest
                if not count and len(frames) >= 2 * (priming := decoder.priming):
                    # The step up from silence would be a sound. Cutting it would move every time.
                    frames[:priming] = frames[priming : 2 * priming][::-1]
                count += len(frames)
                if len(frames):
                    yield frames
        seconds = count / self.origin.rate
        if rest.strip(b"\0") or not count:
            raise InputError(f"{self._path} is cut off or damaged after {seconds:.1f} s")
        if is_torn or decoder.is_short(count):
            may_be_cut_off(self._path, seconds)


def _unread(decoder: Decoder) -> bytes:
    return decoder.view.unread(1 << 20) if decoder.view else b"unknown"


def _open(path: Path) -> Decoder:
    try:
        return open_decoder(path)
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a headerless `.raw` file.
        reason = "it is empty" if not path.stat().st_size else getattr(error, "error_string", "no header")
        raise InputError(
            f"cannot read {path} as audio ({reason.rstrip('.')}): "
            "give a recording such as WAV or FLAC, a .mid file or a .csv table"
        ) from None


class AudioArray(Recording):
    """Sound that is already in memory, with a column for each channel if there are several."""

    def __init__(
        self, samples: NDArray[Any], rate: float, name: str = "array", channel: Channel = None
    ) -> None:
        if rate % 1:
            raise InputError(f"the sample rate must be a whole number, not {rate}")
        self._samples = samples[:, None] if samples.ndim == 1 else samples
        if self._samples.ndim != 2 or not 1 <= self._samples.shape[1] <= MOST_CHANNELS:
            raise InputError(f"an array of shape {samples.shape} is not sound: give it a row for each sample")
        super().__init__(Origin(name, "audio", round(rate)), self._samples.shape[1], channel)

    def frames(self) -> Iterator[Samples]:
        for start in range(0, len(self._samples), BLOCK_FRAMES):
            frames = self._samples[start : start + BLOCK_FRAMES]
            yield as_samples(frames.ravel()).reshape(frames.shape)

"""Recordings in any format that libsndfile reads, a block at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import soundfile
from numpy.typing import NDArray

from echoic.blocks import Origin, as_samples
from echoic.compiled import Samples
from echoic.config.settings import MOST_CHANNELS
from echoic.errors import InputError
from echoic.formats.reader import Reader, check_channel, one_channel
from echoic.formats.wave_extent import Tail, unstated_samples

BLOCK_FRAMES = 1 << 15
UNKNOWN_LENGTH = 1 << 62
AUDIO_SUFFIXES = frozenset(
    {".wav", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".caf", ".au"}
    | {".flac", ".ogg", ".oga", ".opus", ".mp3"}
)


class AudioFile(Reader):
    def __init__(self, path: Path, channel: int | None = None) -> None:
        try:
            self._file = _open(path)
        except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a headerless `.raw` file.
            reason = "it is empty" if not path.stat().st_size else getattr(error, "error_string", "no header")
            raise InputError(
                f"cannot read {path} as audio ({reason.rstrip('.')}): "
                "give a recording such as WAV or FLAC, a .mid file or a .csv table"
            ) from None
        super().__init__(Origin(str(path), "audio", self._file.samplerate))
        check_channel(str(path), channel, self._file.channels)
        if not self._file.frames:
            raise InputError(f"{path} is empty: it holds no samples")
        self._channel = channel

    def blocks(self) -> Iterator[Samples]:
        frames_read = 0
        try:
            with self._file as file:
                while len(frames := file.read(BLOCK_FRAMES, "float32", always_2d=True)):
                    frames_read += len(frames)
                    yield one_channel(frames, self._channel)
        except soundfile.LibsndfileError:
            seconds = frames_read / self.origin.rate
            raise InputError(f"{self.origin.name} is cut off or damaged after {seconds:.1f} s") from None


def _open(path: Path) -> soundfile.SoundFile:
    file = soundfile.SoundFile(path)
    if file.subtype.startswith(("PCM", "FLOAT", "DOUBLE")) and (start := unstated_samples(path)):
        with file:
            return soundfile.SoundFile(
                Tail(path, start), "r", file.samplerate, file.channels, file.subtype, "LITTLE", "RAW"
            )
    if file.format == "FLAC" and 0 < file.frames < UNKNOWN_LENGTH:
        try:
            file.seek(file.frames - 1)
            file.seek(0)
        except soundfile.LibsndfileError:
            raise InputError(f"{path} is cut off: copy it again") from None
    return file


class AudioArray(Reader):
    """Sound that is already in memory, with a column for each channel if there are several."""

    def __init__(
        self, samples: NDArray[Any], rate: float, name: str = "array", channel: int | None = None
    ) -> None:
        if rate % 1:
            raise InputError(f"the sample rate must be a whole number, not {rate}")
        super().__init__(Origin(name, "audio", round(rate)))
        self._frames, self._channel = samples[:, None] if samples.ndim == 1 else samples, channel
        if self._frames.ndim != 2 or not 1 <= self._frames.shape[1] <= MOST_CHANNELS:
            raise InputError(f"an array of shape {samples.shape} is not sound: give it a row for each sample")
        check_channel(name, channel, self._frames.shape[1])

    def blocks(self) -> Iterator[Samples]:
        for start in range(0, len(self._frames), BLOCK_FRAMES):
            frames = self._frames[start : start + BLOCK_FRAMES]
            yield one_channel(as_samples(frames.ravel()).reshape(frames.shape), self._channel)

"""What all readers of sound, MIDI and tables share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from echoic.blocks import Block, Origin
from echoic.compiled import Samples
from echoic.config.settings import HIGHEST_RATE, LOWEST_RATE
from echoic.errors import InputError


class Reader(ABC):
    """Opened by its constructor, so that a bad input fails before anything else starts."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        if origin.kind == "audio" and not LOWEST_RATE <= origin.rate <= HIGHEST_RATE:
            raise InputError(
                f"{origin.name} has {origin.rate} samples a second: "
                f"echoic takes {LOWEST_RATE} to {HIGHEST_RATE}, so resample it"
            )

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The input, once. A live source waits for each block."""

    def close(self) -> None:  # noqa: B027
        """Release the input."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def check_channel(name: str, channel: int | None, channels: int) -> None:
    if channel is not None and channel > channels:
        raise InputError(f"input.channel is {channel}, but {name} has only {channels}: choose a lower one")


def one_channel(frames: Samples, channel: int | None) -> Samples:
    """One column of interleaved frames, counted from 1, or else their mix."""
    if channel is not None or frames.shape[1] == 1:
        return frames[:, (channel or 1) - 1].copy()
    mix = frames[:, 0].copy()
    for column in frames.T[1:]:
        mix += column
    mix /= frames.shape[1]
    return mix

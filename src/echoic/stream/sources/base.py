"""What all sources share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from echoic.compiled import Samples
from echoic.config.settings import HIGHEST_RATE, LOWEST_RATE
from echoic.errors import InputError
from echoic.stream.blocks import Block, Origin
from echoic.stream.clock import StreamClock

RETRY_SECONDS = 0.25


class Source(ABC):
    """Opened by its constructor, so that a bad input fails before anything else starts."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        if origin.kind == "audio" and not LOWEST_RATE <= origin.rate <= HIGHEST_RATE:
            raise InputError(
                f"{origin.name} has {origin.rate} samples a second: "
                f"echoic takes {LOWEST_RATE} to {HIGHEST_RATE}, so resample it"
            )
        self.clock = StreamClock()
        self._closed = threading.Event()
        self.is_lost, self.last_heard = False, 0.0

    @property
    def owes_gap(self) -> bool:
        """Whether input is missing that no block has told of yet."""
        return self.is_lost

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The input, once. A live source waits for each block."""

    def watch(self) -> None:  # noqa: B027
        """Called a few times a second from another thread, for a live source to check on itself."""

    def reopen(self) -> None:  # noqa: B027
        """Start the device again, if there is one."""

    def close(self) -> None:
        """Release the input. A live source may be closed from another thread, which ends `blocks`."""
        self._closed.set()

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

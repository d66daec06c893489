"""What all readers of sound, MIDI and tables share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from echoic.blocks import Block, Origin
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

"""What all live sources share."""

import threading

from echoic.blocks import Origin
from echoic.formats.reader import Reader
from echoic.stream.clock import StreamClock

RETRY_SECONDS = 0.25


class Source(Reader):
    """A reader that runs in real time, and may be lost and come back."""

    def __init__(self, origin: Origin) -> None:
        super().__init__(origin)
        self.clock = StreamClock()
        self._closed = threading.Event()
        self.is_lost, self.last_heard = False, 0.0

    @property
    def owes_gap(self) -> bool:
        """Whether input is missing that no block has told of yet."""
        return self.is_lost

    def watch(self) -> None:
        """Called a few times a second from another thread, for a live source to check on itself."""

    def reopen(self) -> None:
        """Start the device again, if there is one."""

    def close(self) -> None:
        """It may be closed from another thread, which ends `blocks`."""
        self._closed.set()

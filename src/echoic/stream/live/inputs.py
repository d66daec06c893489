"""One source, and the streams that listen to it."""

import threading
from collections.abc import Sequence

from echoic.errors import DeviceError, EchoicError
from echoic.stream.live.stream import LiveStream
from echoic.stream.sources.base import Source
from echoic.stream.sources.live import open_source

RETRY_SECONDS = 2.0


class Input:
    def __init__(self, streams: Sequence[LiveStream], source: Source | None = None) -> None:
        self.streams, self.source = streams, source
        self._closed, self._is_open = threading.Event(), False

    def open(self, *, alone: bool) -> None:
        """A fault is raised if this is the run's only stream. Otherwise it is noted, and the others go on."""
        try:
            self.source = self.source or open_source([stream.settings for stream in self.streams])
        except EchoicError as error:
            if alone:
                raise
            for stream in self.streams:
                if isinstance(error, DeviceError):
                    stream.error = str(error)
                else:
                    stream.fail(error)
            return
        for stream in self.streams:
            try:
                stream.attach(self.source, is_shared=len(self.streams) > 1)
            except EchoicError as error:
                if alone:
                    raise
                stream.fail(error)
        self._is_open = True

    def listen(self) -> None:
        """Until the source ends or is closed. A device that is missing is waited for."""
        while not self._is_open:
            if self._has_failed() or self._closed.wait(RETRY_SECONDS):
                return
            self.open(alone=False)
        assert self.source
        try:
            for block in self.source.blocks():
                for stream in self.streams:
                    stream.feed(block)
                if self._closed.is_set() or self._has_failed():
                    break
        except (EchoicError, OSError) as error:
            for stream in self.streams:
                stream.finish()
                stream.fail(DeviceError(error))
        for stream in self.streams:
            stream.finish()

    def _has_failed(self) -> bool:
        return all(stream.state == "failed" for stream in self.streams)

    def watch(self) -> None:
        if self.source and self._is_open:
            self.source.watch()
            if not self.source.is_lost and all(stream.has_long_been_silent for stream in self.streams):
                self.source.reopen()

    def close(self) -> None:
        self._closed.set()
        for stream in self.streams:
            stream.finish()
        if self.source:
            self.source.close()

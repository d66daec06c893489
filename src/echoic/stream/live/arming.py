"""Whether a stream may act. A disarming is kept on disk, so that a restart cannot undo it."""

import logging
from pathlib import Path

from echoic.errors import OutputError
from echoic.stream.actions.actor import Actor

MARKER = "disarmed"

log = logging.getLogger(__name__)


class Arming:
    def __init__(self, stream: str, folder: Path, *, wanted: bool) -> None:
        self._stream, self._marker, self._wanted = stream, folder / MARKER, wanted
        self._actor: Actor | None = None

    @property
    def is_armed(self) -> bool:
        return self._actor is not None and self._actor.armed

    def govern(self, actor: Actor) -> None:
        self._actor, actor.armed = actor, self._wanted and not self._marker.exists()
        if self._wanted and not actor.armed:
            log.warning("%s stays disarmed: send it `arm`, or delete %s", self._stream, self._marker)

    def set(self, armed: bool) -> None:
        self._wanted = armed
        if self._actor:
            self._actor.set_armed(armed)
        try:
            if armed:
                self._marker.unlink(missing_ok=True)
            else:
                self._marker.touch()
        except OSError as error:
            raise OutputError(f"done, but it will not outlast a restart: {error.strerror}") from None

"""Whether a stream may act. A disarming is kept on disk, so that a restart cannot undo it."""

import logging
from pathlib import Path

from echoic.blocks import Origin
from echoic.config.settings import Settings
from echoic.detectors.rules.checks import labels_named
from echoic.errors import OutputError, SettingsError
from echoic.stream.actions.actor import Actor
from echoic.stream.segment.registry import kind_of

MARKER = "disarmed"

log = logging.getLogger(__name__)


def check_armable(settings: Settings, origin: Origin) -> None:
    if kind_of(settings).is_song and origin.kind == "audio" and not settings.model:
        for name, rule in settings.rules.items():
            if any(labels_named(rule)):
                raise SettingsError(
                    f"rules.{name} names a syllable, but with no model any sound may get that name: "
                    "fit one and add --model before arming"
                )


class Arming:
    def __init__(self, stream: str, folder: Path, *, wanted: bool) -> None:
        self._stream, self._marker, self.is_wanted = stream, folder / MARKER, wanted
        self._actor: Actor | None = None

    @property
    def is_armed(self) -> bool:
        return self._actor is not None and self._actor.armed

    def govern(self, actor: Actor) -> None:
        self._actor, actor.armed = actor, self.is_wanted and not self._marker.exists()
        if self.is_wanted and not actor.armed:
            log.warning("%s stays disarmed: send it `arm`, or delete %s", self._stream, self._marker)

    def set(self, armed: bool) -> None:
        self.is_wanted = armed
        if self._actor:
            self._actor.set_armed(armed)
        try:
            if armed:
                self._marker.unlink(missing_ok=True)
            else:
                self._marker.touch()
        except OSError as error:
            raise OutputError(f"done, but it will not outlast a restart: {error.strerror}") from None

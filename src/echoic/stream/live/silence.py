"""Notices when an input that should always have some hiss gives digital silence."""

from echoic.stream.live.health import InputMeter

REOPEN_AFTER_SILENCES = 12
"""A device is reopened once all its channels have been silent for this many times `input.silent_after`."""


class SilenceWatch:
    def __init__(self, meter: InputMeter, silent_after: float) -> None:
        self._meter, self._limit = meter, silent_after
        self.since: float | None = None
        """The stream time at which the present silence began, once it is long enough to be a fault."""

    @property
    def is_long(self) -> bool:
        return self._meter.silent_for > REOPEN_AFTER_SILENCES * self._limit

    def ended(self, now: float, *, is_lost: bool) -> float | None:
        """Call it after each block. If that has ended a silence, it returns when the silence began."""
        meter = self._meter
        if self.since is not None and (is_lost or not meter.silent_for):
            began, self.since = self.since, None
            meter.silent_for = min(meter.silent_for, self._limit)
            return began
        if self.since is None and meter.silent_for > self._limit:
            self.since = now - meter.silent_for
        return None

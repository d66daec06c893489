"""The events that follow a sound: its end, the prediction of the next, and the omission of that."""

import math

from msgspec import UNSET

from echoic.config.settings import SequenceSettings
from echoic.events import Offset, Omission, Prediction, Surprise
from echoic.stream.pipeline.emitter import Emitter
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.rhythm import Rhythm


class Aftermath:
    def __init__(
        self, settings: SequenceSettings, expectation: Expectation, out: Emitter, *, tells_offsets: bool
    ) -> None:
        self._settings, self._expectation, self._out = settings, expectation, out
        self._tells_offsets, self._index = tells_offsets, 0
        self._sounding: Surprise | None = None
        self.end_bout()

    def end_bout(self) -> None:
        self._rhythm, self.overdue = Rhythm(), math.inf

    def heard(self, sound: Surprise, epoch: float) -> None:
        self._sounding = sound if self._tells_offsets and sound.offset is None else None
        if self._settings.omissions or self._settings.predictions:
            self._rhythm.add(sound.onset)
            self._index, self.overdue = (
                sound.index,
                self._rhythm.overdue if self._settings.omissions else math.inf,
            )
        if self._settings.predictions:
            onset = max(self._rhythm.next, sound.decided)
            chances = self._expectation.predict(epoch + onset)
            self._out.emit(Prediction, sound.decided, index=sound.index, onset=onset, probabilities=chances)

    def end_sound(self, offset: float, decided: float) -> None:
        if (sound := self._sounding) is None:
            return
        self._sounding, offset = None, max(offset, sound.onset)
        seen = self._expectation.hear_end(offset - sound.onset, learn=not sound.masked)
        self._out.emit(
            Offset, decided, index=sound.index, onset=sound.onset, offset=offset, viewpoints=seen or UNSET
        )

    def miss(self, decided: float) -> Omission:
        """Call it once `overdue` has passed."""
        self.overdue = math.inf
        return self._out.emit(Omission, decided, index=self._index, onset=self._rhythm.next)

"""The one synchronous, causal core: blocks in, events out. Live runs, replays and analyses all drive it."""

import uuid
from dataclasses import asdict
from typing import Any, TypeVar

from msgspec import UNSET

from echoic.blocks import Block, Lost, Origin
from echoic.config.settings import Settings
from echoic.detectors.regime.detector import RegimeDetector
from echoic.detectors.regime.observations import RegimeChange, observation_of
from echoic.errors import SettingsError
from echoic.events import NOISE, Bout, BoutCause, Change, Event, Gap, Onset, Surprise
from echoic.stream.clock import StreamClock
from echoic.stream.pipeline.bouts import Bouts
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import CorpusModel, FittedModel, load_model
from echoic.stream.pipeline.fronts import AudioFront, Hole, make_front
from echoic.stream.pipeline.reflexes import Reflexes
from echoic.stream.segment.sounds import Glimpse, Report, Sound, Start, Stop
from echoic.stream.segment.tone_pool import TonePool

Kind = TypeVar("Kind", bound=Event)


class Pipeline:
    """Its events do not depend on how the input is cut into blocks, nor on how fast they come.

    With a `clock`, events also carry `utc`. A `model` stands in for the file that the settings name.
    """

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        *,
        clock: StreamClock | None = None,
        model: FittedModel | CorpusModel | None = None,
        run: str | None = None,
    ) -> None:
        self.model = model or (load_model(settings.model) if settings.model else None)
        self.settings = settings = self.model.applied_to(settings) if self.model else settings
        self._clock = clock
        self.run = run or uuid.uuid4().hex
        self.expectation = Expectation(settings, self.model)
        self.regime = RegimeDetector(settings.change)
        self.pool = TonePool(settings.tones)
        self._events: list[Event] = []
        self._seq = self._index = 0
        self._epoch = 0.0
        """The models' time at the start of this source."""
        self._attach(origin)

    @property
    def model_time(self) -> float:
        return self._epoch + self.front.now

    def push(self, block: Block) -> list[Event]:
        """The events that this block decides."""
        reports = self.front.lose(block) if type(block) is Lost else self.front.push(block)
        for report in reports:
            self._take(report)
        self._wait_until(self.front.horizon)
        return self._drain()

    def finish(self) -> list[Event]:
        """The events that the end of the input decides."""
        for report in self.front.interrupt(0.0):
            self._take(report)
        self._end_bout(self.front.now, "end")
        return self._drain()

    def new_trial(self) -> list[Event]:
        """Mark a trial: end the bout and, if the settings have trials, start the models afresh."""
        self._end_trial(self.front.now)
        return self._drain()

    def report_silence(self, since: float) -> list[Event]:
        """Say that the input has been dead since a stream time, though samples came."""
        self._emit(Gap, self.front.now, onset=max(0.0, since), offset=self.front.now, cause="silent")
        return self._drain()

    def reset(self) -> list[Event]:
        """Forget all that was learned since the start, or since the fitted model."""
        events = self.new_trial()
        self._forget()
        return events

    def switch(self, origin: Origin, *, remember: bool) -> None:
        """Go on to another source, after `finish`. With `remember`, the boundary is one bout gap."""
        if remember:
            self._epoch += self.front.now + self.settings.sequence.bout_gap
        else:
            self._forget()
            self.regime = RegimeDetector(self.settings.change)
            self.pool, self._index, self._epoch = TonePool(self.settings.tones), 0, 0.0
        self._attach(origin)

    def _attach(self, origin: Origin) -> None:
        bird = self.model if isinstance(self.model, FittedModel) else None
        if bird and origin.kind == "midi":
            raise SettingsError(f"{origin.name} is MIDI, but the model is of a bird")
        self.front = make_front(self.settings, origin, self.pool)
        self.origin = origin
        self.reflexes = Reflexes(self.settings, bird, self.front.segmenter, self._emit)
        self._bouts = Bouts(self.settings.sequence)
        self._undecided = False
        """Whether a sound has begun that may yet be rejected."""
        self._decided = 0.0
        pooled = self.settings.preset == "tones" and isinstance(self.front, AudioFront)
        labels = frozenset(map(str, range(len(self.settings.tones.frequencies) if pooled else 0)))
        self.expectation.attend(self.front.spread, self.front.pitch_slope, labels)

    def _take(self, report: Report | Hole) -> None:
        self._wait_until(report.onset if isinstance(report, Hole) else report.decided)
        self._decided = report.decided
        if isinstance(report, Start):
            self._undecided = True
            self._emit(Onset, report.decided, index=self._index, onset=report.onset)
            self.reflexes.begin(self._index, report.onset)
        elif isinstance(report, Glimpse):
            self.reflexes.glimpse(report, self.expectation, self._epoch)
        elif isinstance(report, Sound):
            self._undecided = False
            self._hear(report)
        elif isinstance(report, Stop):
            self._bouts.fall_silent(report.offset)
        else:
            self._end_bout(report.decided, "gap")
            self._emit(Gap, report.decided, onset=report.onset, offset=report.decided, cause=report.cause)

    def _hear(self, sound: Sound) -> None:
        index, self._index = self._index, self._index + 1
        previous, time = self.expectation.previous, self._epoch + sound.onset
        masked = self.reflexes.is_masked(sound.onset, sound.decided if sound.offset is None else sound.offset)
        heard = sound._replace(label=self.reflexes.early_label or NOISE, vector=None) if masked else sound
        label, ppm, hmm, viewpoints = self.expectation.hear(heard, time, learn=not masked)
        event = self._emit(
            Surprise,
            sound.decided,
            index=index,
            onset=sound.onset,
            offset=sound.offset,
            label=label,
            features=sound.features,
            ppm=ppm,
            hmm=hmm,
            viewpoints=viewpoints if self.settings.sequence.viewpoints else UNSET,
            masked=masked,
        )
        self.reflexes.end(event, self._epoch)
        if label == NOISE:
            self._bouts.fall_silent(sound.onset)
        else:
            self._bouts.add(index, sound.onset, sound.offset)
        watched = ppm is not None or (hmm is not None and previous is not None)
        if watched and (change := self.regime.update(observation_of(event, previous, time))):
            self.reflexes.changed(self._emit_change(event, change), self._epoch)

    def _emit_change(self, sound: Surprise, change: RegimeChange) -> Change:
        return self._emit(
            Change,
            sound.decided,
            index=sound.index,
            onset=sound.onset,
            change_index=change.first.sound_index,
            change_onset=change.first.onset,
            change_source=change.first.source if change.first.source != sound.source else None,
            signal=change.signal,
            direction=change.finding.direction,
            statistic=change.finding.statistic,
            threshold=change.finding.threshold,
            before=change.before,
            after=change.after,
            size=change.after - change.before,
            moved=change.moved,
        )

    def _wait_until(self, time: float) -> None:
        bouts = self._bouts
        if self._undecided:
            return
        if bouts.bout_ends < time and bouts.bout_ends < bouts.trial_ends:
            self._end_bout(max(bouts.bout_ends, self._decided), "pause")
        if bouts.trial_ends < time:
            self._end_trial(max(bouts.trial_ends, self._decided))

    def _end_trial(self, decided: float) -> None:
        self._end_bout(decided, "trial")
        self._bouts.end_trial()
        if self.settings.sequence.trial_resets:
            self._forget()

    def _end_bout(self, decided: float, cause: BoutCause) -> None:
        if extent := self._bouts.end_bout():
            self.expectation.end_context()
            self.reflexes.triggers.end_bout()
            self._emit(Bout, decided, cause=cause, **asdict(extent))

    def _forget(self) -> None:
        self.expectation.forget()
        self.regime.reset()

    def _emit(self, kind: type[Kind], decided: float, **fields: Any) -> Kind:
        if self._clock is not None:
            fields["utc"] = self._clock.utc(decided)
        event = kind(
            stream=self.settings.stream,
            source=self.origin.name,
            run=self.run,
            seq=self._seq,
            decided=decided,
            **fields,
        )
        self._seq += 1
        self._events.append(event)
        return event

    def _drain(self) -> list[Event]:
        events, self._events = self._events, []
        return events

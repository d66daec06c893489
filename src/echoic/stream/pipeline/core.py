"""The one synchronous, causal core: blocks in, events out. Live runs, replays and analyses all drive it."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypedDict

from msgspec import UNSET

from echoic.blocks import Block, Lost, Origin
from echoic.checks import SavedArrays, check_number
from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.detectors.regime.observations import Observation
from echoic.detectors.rules.checks import check_vocabulary
from echoic.detectors.rules.judging import Judge
from echoic.errors import EchoicError, SettingsError
from echoic.events import NOISE, Bout, BoutCause, Decision, Event, Gap, Onset, Surprise
from echoic.stream.clock import StreamClock
from echoic.stream.pipeline.aftermath import Aftermath
from echoic.stream.pipeline.bouts import Bouts
from echoic.stream.pipeline.closed_loop import ClosedLoop
from echoic.stream.pipeline.emitter import Emitter
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import CorpusModel, FittedModel, load_model
from echoic.stream.pipeline.fronts import Front, Hole, make_front
from echoic.stream.pipeline.watch import Watch, regime_detector
from echoic.stream.segment.registry import kind_of
from echoic.stream.segment.sounds import Glimpse, Named, Report, Segmenter, Sound, Start, Stop

State = dict[str, dict[str, Any]]
FORMAT = 1


class PipelineStatus(TypedDict):
    """How a pipeline stands. A live stream's status has the same keys, among others."""

    time: float
    noise_floor_db: float | None
    frozen: bool
    evicted_contexts: int
    warming_up: bool
    budget_events: float
    budget_days: float | None


class Pipeline:
    """Its events do not depend on how the input is cut into blocks, nor on how fast they come.

    With a `clock` or an origin's `start`, events also carry `utc`. A `model` stands in for the file that
    the settings name, a `segmenter` for the preset's, and a `judge` for the one that decides on the rules'
    matches. An `observer` is shown all that change detection is given.
    """

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        *,
        clock: StreamClock | None = None,
        model: FittedModel | CorpusModel | None = None,
        run: str | None = None,
        segmenter: Segmenter | None = None,
        judge: Judge | None = None,
        observer: Callable[[Observation], None] | None = None,
    ) -> None:
        self.model = model or (load_model(settings.model) if settings.model else None)
        self.settings = settings = self.model.applied_to(settings) if self.model else settings
        self.run = run or uuid.uuid4().hex
        self._judge = judge or Judge(settings)
        self._out = Emitter(settings.stream, self.run, origin, clock)
        self._bird = self.model if isinstance(self.model, FittedModel) else None
        self._expectation = Expectation(settings, self.model)
        self._is_song = kind_of(settings).is_song
        self._regime = regime_detector(settings, self._bird)
        self._loop = ClosedLoop(settings, self._bird, self._judge, self._out)
        self._watch = Watch(self._regime, self._out, self._loop.changed, observer, is_song=self._is_song)
        self._index = 0
        self._epoch = 0.0
        """The models' time at the start of this source."""
        self._segmenter: Segmenter | None = None
        """That of the latest audio, which hands what it has learned to the next."""
        self._has_own_segmenter = segmenter is not None
        self._attach(origin, *self._front_for(origin, segmenter))

    def __repr__(self) -> str:
        return f"<Pipeline for {self.settings.preset} at {self.time:g} s of {self.origin.name}>"

    @property
    def time(self) -> float:
        """The stream time that the input has reached."""
        return self._front.now

    @property
    def model_time(self) -> float:
        """The same on the models' clock, which runs on through sources that are remembered."""
        return self._epoch + self._front.now

    @property
    def is_singing(self) -> bool:
        """Whether a bout is under way that has shown itself to be song."""
        return self._is_song and self._bouts.is_song

    def push(self, block: Block) -> list[Event]:
        """The events that this block decides."""
        reports = self._front.lose(block) if type(block) is Lost else self._front.push(block)
        for report in reports:
            self._take(report)
        self._wait_until(self._front.horizon)
        return self._out.drain()

    def finish(self) -> list[Event]:
        """The events that the end of the input decides."""
        for report in self._front.interrupt(0.0):
            self._take(report)
        self._end_bout(self.time, "end")
        return self._out.drain()

    def new_trial(self) -> list[Event]:
        """Mark a trial: end the bout and, if the settings have trials, start the models afresh."""
        self._end_trial(self.time)
        return self._out.drain()

    def report_silence(self, since: float) -> list[Event]:
        """Say that the input has been dead since a stream time, though samples came."""
        self._out.emit(Gap, self.time, onset=max(0.0, since), offset=self.time, cause="silent")
        return self._out.drain()

    def reset(self) -> list[Event]:
        """Forget all that the models learned since the start, or since the fit. The rules go on."""
        events = self.new_trial()
        self._forget()
        return events

    def freeze(self, frozen: bool = True) -> None:
        """Stop learning and forgetting, or take them up again."""
        self._expectation.frozen = frozen

    def mark_reference(self) -> None:
        """From now on, measure a bird's slow drift against its latest day or so of song."""
        self._regime.mark_reference()

    def mask(self, start: float, end: float) -> None:
        """A stimulus may be heard between these stream times: what it covers neither triggers nor teaches."""
        self._loop.mask(start, end)

    def predict(self, time: float | None = None) -> dict[str, float]:
        """The noise-free probability of each label, were the next sound to begin at a stream time, or now.

        What they leave of 1 is the chance of a label that is neither known nor expected. Nothing changes.
        """
        time = self.time if time is None else time
        check_number("time", time, 0, 1e12)
        ends_trial = self._bouts.trial_ends < time
        return self._expectation.predict(
            self._epoch + time,
            ends_context=ends_trial or self._bouts.bout_ends < time,
            forgets=ends_trial and self.settings.sequence.trial_resets,
        )

    def take_withheld(self) -> list[Decision]:
        """The rules' matches that did not fire, since the last call. The latest 10,000 are kept."""
        return self._loop.take_withheld()

    def change_rules(self, rules: Mapping[str, Rule]) -> None:
        """Put these in place of all the rules, between two blocks. A refusal changes nothing."""
        settings = self.settings.model_copy(update={"rules": dict(rules)})
        if self._front.vocabulary:
            check_vocabulary(settings, self._front.vocabulary)
        self._loop.change(settings.rules, self.time)
        self.settings = settings

    def status(self) -> PipelineStatus:
        events, days = self._regime.budget(self.model_time)
        return PipelineStatus(
            time=self.time,
            noise_floor_db=self._noise_floor_db,
            frozen=self._expectation.frozen,
            evicted_contexts=self._expectation.evictions,
            warming_up=self._regime.warming_up,
            budget_events=events,
            budget_days=days,
        )

    @property
    def _noise_floor_db(self) -> float | None:
        return self._segmenter.noise_floor_db if self._segmenter else None

    def change_statistic(self) -> tuple[float, float]:
        """The statistic and threshold of the Mann-Whitney test that is nearest to a detection."""
        return self._regime.reading

    def state(self) -> State:
        """A copy of all that the models, rules and segmenter have learned, as groups of plain arrays."""
        return self.deferred_state()()

    def deferred_state(self) -> Callable[[], State]:
        """`state` in two steps. This one is quick; the function may run while more is pushed."""
        regime = self._regime.state(self.model_time)
        groups = self._expectation.state() | {
            "pipeline": {"format": FORMAT, "time": self.model_time},
            "rules": self._judge.state(self.time),
            "segmenter": self._segmenter.state() if self._segmenter else {},
        }
        return lambda: groups | {"regime": regime()}

    def restore(self, state: Mapping[str, Mapping[str, Any]], downtime: float = 0.0) -> None:
        """Go on from a `state()`, as after that many seconds of silence. A refusal changes nothing."""
        check_number("downtime", downtime, 0, 1e12)
        before = self.deferred_state()
        try:
            self._restore(state, downtime)
        except EchoicError:
            self._restore(before(), 0.0)
            raise

    def _restore(self, state: Mapping[str, Mapping[str, Any]], downtime: float) -> None:
        groups, then = defaultdict(dict, state), self.model_time - downtime
        shift = then - float(
            SavedArrays(groups["pipeline"], "pipeline's", FORMAT).floats("time", (), 0, 1e12)
        )
        self._expectation.restore(groups, shift)
        self._regime.restore(groups["regime"], shift, then)
        self._regime.lose(then, self.model_time)
        self._judge.restore(groups["rules"], self.time - downtime)
        if self._segmenter:
            self._segmenter.restore(groups["segmenter"])

    def switch(self, origin: Origin, *, remember: bool, segmenter: Segmenter | None = None) -> None:
        """Go on to another source, after `finish`. The boundary is one bout gap.

        Without `remember` the models start afresh. The rules always go on, as one experiment.
        """
        front, segmenter = self._front_for(origin, segmenter)
        self._judge.end_source(self.time)
        if remember:
            self._epoch += self.time + self.settings.sequence.bout_gap
            if segmenter and self._segmenter:
                segmenter.restore(self._segmenter.state())
        else:
            self._expectation.forget()
            self._regime.reset(keep_rate=False)
            self._segmenter, self._index, self._epoch = None, 0, 0.0
        self._attach(origin, front, segmenter)

    def _front_for(self, origin: Origin, segmenter: Segmenter | None) -> tuple[Front, Segmenter | None]:
        if origin.kind == "audio" and self._has_own_segmenter and not segmenter:
            raise SettingsError("this pipeline was given a segmenter: give it a new one for each source")
        front, segmenter = make_front(self.settings, origin, self._bird, segmenter)
        if front.vocabulary:
            check_vocabulary(self.settings, front.vocabulary)
        return front, segmenter

    def _attach(self, origin: Origin, front: Front, segmenter: Segmenter | None) -> None:
        self.origin, self._front, self._segmenter = origin, front, segmenter or self._segmenter
        self._out.origin, self._bouts = origin, Bouts(self.settings.sequence)
        tells_offsets = bool(segmenter and segmenter.tells_offsets)
        self._aftermath = Aftermath(
            self.settings.sequence, self._expectation, self._out, tells_offsets=tells_offsets
        )
        self._hears_calls = self._is_song and origin.kind == "audio"
        self._undecided = False
        """Whether a sound has begun that may yet be rejected."""
        self._decided = 0.0
        self._loop.attend(segmenter.glimpses if segmenter else None)
        if segmenter:
            self._expectation.attend(front.spread, segmenter.pitch_slope, segmenter.expected_labels)
        else:
            self._expectation.attend(front.spread, None, frozenset())

    def _take(self, report: Report | Hole) -> None:
        self._wait_until(report.onset if isinstance(report, Hole) else report.decided)
        self._decided = report.decided
        if isinstance(report, Start):
            self._aftermath.end_sound(report.onset, report.decided)
            self._undecided = True
            self._out.emit(Onset, report.decided, index=self._index, onset=report.onset)
            self._loop.begin(
                self._index, report.onset, not self._hears_calls or self._bouts.may_be_song(report.onset)
            )
        elif isinstance(report, Glimpse):
            self._loop.glimpse(report, self._expectation, self._epoch)
        elif isinstance(report, Named):
            self._loop.named(report)
        elif isinstance(report, Sound):
            self._undecided = False
            self._hear(report)
        elif isinstance(report, Stop):
            self._aftermath.end_sound(report.offset, report.decided)
            self._bouts.fall_silent(report.offset)
        else:
            self._end_bout(report.decided, "gap")
            self._regime.lose(self._epoch + report.onset, self._epoch + report.decided)
            self._out.emit(Gap, report.decided, onset=report.onset, offset=report.decided, cause=report.cause)

    def _hear(self, sound: Sound) -> None:
        index, self._index = self._index, self._index + 1
        previous, time = self._expectation.previous, self._epoch + sound.onset
        masked = self._loop.is_masked(sound.onset, sound.decided if sound.offset is None else sound.offset)
        heard = sound._replace(label=self._loop.early_label or NOISE, vector=None) if masked else sound
        label, ppm, hmm, viewpoints = self._expectation.hear(heard, time, learn=not masked)
        event = self._out.emit(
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
        self._loop.end(event, heard.vector)
        if label == NOISE:
            self._bouts.fall_silent(sound.onset)
        else:
            self._bouts.add(index, sound.onset, sound.offset, label)
            self._aftermath.heard(event, self._epoch)
        self._watch.hear(event, heard, previous, self._front.spread, self._epoch)

    def _wait_until(self, time: float) -> None:
        if self._undecided:
            return
        if (aftermath := self._aftermath).overdue < time:
            self._pause_until(aftermath.overdue)
            if aftermath.overdue < time:  # Or else the bout has ended first.
                self._loop.omitted(aftermath.miss(max(aftermath.overdue, self._decided)))
        while (due := self._regime.due - self._epoch) < time:
            self._pause_until(due)
            self._watch.tick(
                max(due, self._decided), max(0, self._index - 1), self._noise_floor_db, self._epoch
            )
        self._pause_until(time)

    def _pause_until(self, time: float) -> None:
        bouts = self._bouts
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
        kind = ("song" if self._bouts.is_song else "calls") if self._is_song else UNSET
        if extent := self._bouts.end_bout():
            self._expectation.end_context()
            self._loop.end_bout()
            self._aftermath.end_bout()
            self._out.emit(Bout, decided, cause=cause, kind=kind, **asdict(extent))

    def _forget(self) -> None:
        self._expectation.forget()
        self._regime.reset()

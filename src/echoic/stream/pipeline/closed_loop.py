"""The pipeline's closed-loop side: early labels, trigger rules, and deafness to our own playback."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from echoic.config.settings import Settings
from echoic.detectors.rules.judging import Judge
from echoic.detectors.rules.matching import Match, Matcher, check_labels
from echoic.events import NOISE, Change, Decision, Early, Event, Surprise, Trigger
from echoic.stream.pipeline.early import EarlyLabeller
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.sounds import Glimpse, Glimpses

MEASURED_SECONDS = 0.012


class ClosedLoop:
    def __init__(
        self, settings: Settings, model: FittedModel | None, judge: Judge, emit: Callable[..., Event]
    ) -> None:
        self._rules, self._judge, self._emit = settings.rules, judge, emit
        self._labeller: EarlyLabeller | None = None
        if model:
            check_labels(settings.rules, model.labels)
            if model.early and settings.early.enabled:
                self._labeller = EarlyLabeller(model, settings.early.confidence, settings.early.deadline)
        self._withheld: deque[Decision] = deque(maxlen=10_000)
        self._sound: dict[str, Any] = {}
        self.early_label: str | None = None

    def attend(self, glimpses: Glimpses | None) -> None:
        """Prepare for a source."""
        self._glimpses = glimpses if self._labeller else None
        self._matcher = Matcher(self._rules, has_early=self._glimpses is not None)
        self._playbacks: deque[tuple[float, float]] = deque(maxlen=1000)

    def mask(self, start: float, end: float) -> None:
        self._playbacks.append((start, end))

    def is_masked(self, onset: float, until: float) -> bool:
        while self._playbacks and self._playbacks[0][1] < onset:
            self._playbacks.popleft()
        return any(start < until and onset <= end for start, end in self._playbacks)

    def take_withheld(self) -> list[Decision]:
        decisions = list(self._withheld)
        self._withheld.clear()
        return decisions

    def begin(self, index: int, onset: float) -> None:
        self._sound, self.early_label = {"index": index, "onset": onset}, None
        if self._labeller and self._glimpses:
            self._labeller.begin()
            self._glimpses.want(True)

    def glimpse(self, glimpse: Glimpse, expectation: Expectation, epoch: float) -> None:
        labeller, glimpses, matcher = self._labeller, self._glimpses, self._matcher
        if labeller is None or glimpses is None or self.is_masked(glimpse.onset, glimpse.decided):
            return
        now, age = glimpse.decided, glimpse.decided - glimpse.onset
        if labeller.undecided and (found := labeller.hear(glimpse, expectation, epoch + glimpse.onset)):
            self.early_label = found[0]
            self._emit(Early, now, **self._sound, label=found[0], confidence=found[1])
            self._act(matcher.on_early(found[0]), now, found[0])
        if (needed := matcher.next_measurement) is not None and needed <= age:
            features = glimpses.measure(glimpse, MEASURED_SECONDS)
            self._act(matcher.on_measurement(age, features), now, self.early_label)
        if not labeller.undecided and matcher.next_measurement is None:
            glimpses.want(False)

    def end(self, sound: Surprise) -> None:
        if not self._rules:
            return
        if sound.ppm and not sound.masked:
            values = sound.features | {"surprise": sound.ppm.information_content_noise_free}
            self._act(self._matcher.on_surprise(sound.label, values), sound.decided, sound.label)
        for match in self._matcher.end_sound(None if sound.label == NOISE else sound.label):
            self._withhold(match, sound.decided, f"{match.reason}, but it could not be measured")

    def end_bout(self) -> None:
        self._matcher.end_bout()

    def changed(self, change: Change) -> None:
        self._act(self._matcher.on_change(change.signal), change.decided, None)

    def _act(self, matches: Iterable[Match], decided: float, label: str | None) -> None:
        for match in matches:
            outcome, reason = self._judge.judge(match, decided)
            if outcome == "withheld":
                self._withhold(match, decided, reason)
            else:
                due, catch = decided + self._rules[match.rule].delay, outcome == "catch"
                self._emit(
                    Trigger,
                    decided,
                    **self._sound,
                    rule=match.rule,
                    catch=catch,
                    label=label,
                    due=due,
                    reason=reason,
                )

    def _withhold(self, match: Match, decided: float, reason: str) -> None:
        self._withheld.append(Decision(match.rule, self._sound["index"], decided, "withheld", reason))

"""The pipeline's closed-loop side: early labels, trigger rules, and deafness to our own playback."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from echoic.config.settings import Settings
from echoic.detectors.triggers import Triggers, Verdict
from echoic.events import NOISE, Change, Decision, Early, Event, Surprise, Trigger
from echoic.stream.pipeline.early import EarlyLabeller
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.birdsong import BirdsongSegmenter
from echoic.stream.segment.sounds import Glimpse

MEASURED_SECONDS = 0.012


class Reflexes:
    def __init__(
        self, settings: Settings, model: FittedModel | None, segmenter: Any, emit: Callable[..., Event]
    ) -> None:
        self._rules, self._emit = settings.rules, emit
        self._early: EarlyLabeller | None = None
        if model and model.early and settings.early.enabled and isinstance(segmenter, BirdsongSegmenter):
            self._segmenter = segmenter
            self._early = EarlyLabeller(
                model, segmenter.framer, settings.early.confidence, settings.early.deadline
            )
        self.triggers = Triggers(settings.rules, settings.seed, has_early=self._early is not None)
        if model:
            self.triggers.check_labels(model.labels)
        self.withheld: deque[Decision] = deque(maxlen=10_000)
        """Matches that did not fire, for whoever keeps the log to take."""
        self._playbacks: deque[tuple[float, float]] = deque(maxlen=1000)
        self._sound: dict[str, Any] = {}
        self.early_label: str | None = None

    def mask(self, start: float, end: float) -> None:
        """Our own sound may be heard between these stream times."""
        self._playbacks.append((start, end))

    def is_masked(self, onset: float, until: float) -> bool:
        while self._playbacks and self._playbacks[0][1] < onset:
            self._playbacks.popleft()
        return any(start < until and onset <= end for start, end in self._playbacks)

    def begin(self, index: int, onset: float) -> None:
        self._sound, self.early_label = {"index": index, "onset": onset}, None
        if self._early:
            self._early.begin()
            self._segmenter.want_glimpses(True)

    def glimpse(self, glimpse: Glimpse, expectation: Expectation, epoch: float) -> None:
        if self._early is None or self.is_masked(glimpse.onset, glimpse.decided):
            return
        now, age = glimpse.decided, glimpse.decided - glimpse.onset
        if self._early.undecided and (found := self._early.hear(glimpse, expectation, epoch + glimpse.onset)):
            self.early_label = found[0]
            self._emit(Early, now, **self._sound, label=found[0], confidence=found[1])
            self._act(self.triggers.on_early(found[0], epoch + now), now, found[0])
        if (needed := self.triggers.next_measurement) is not None and needed <= age:
            features = self._segmenter.measure(glimpse.samples, MEASURED_SECONDS)
            self._act(self.triggers.on_measurement(age, epoch + now, features), now, self.early_label)
        if not self._early.undecided and self.triggers.next_measurement is None:
            self._segmenter.want_glimpses(False)

    def end(self, sound: Surprise, epoch: float) -> None:
        if not self._rules:
            return
        if sound.ppm and not sound.masked:
            values = sound.features | {"surprise": sound.ppm.information_content_noise_free}
            self._act(
                self.triggers.on_surprise(sound.label, epoch + sound.decided, values),
                sound.decided,
                sound.label,
            )
        self._act(
            self.triggers.end_sound(None if sound.label == NOISE else sound.label), sound.decided, sound.label
        )

    def changed(self, change: Change, epoch: float) -> None:
        self._act(self.triggers.on_change(change.signal, epoch + change.decided), change.decided, None)

    def _act(self, verdicts: Iterable[Verdict], decided: float, label: str | None) -> None:
        for rule, outcome, reason in verdicts:
            if outcome == "withheld":
                self.withheld.append(Decision(rule, self._sound["index"], decided, outcome, reason))
            else:
                due = decided + self._rules[rule].delay
                self._emit(
                    Trigger,
                    decided,
                    **self._sound,
                    rule=rule,
                    catch=outcome == "catch",
                    label=label,
                    due=due,
                    reason=reason,
                )

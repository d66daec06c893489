"""The pipeline's closed-loop side: early labels, trigger rules, and deafness to our own playback."""

from collections import deque
from collections.abc import Iterable, Mapping
from datetime import datetime, tzinfo
from typing import Any

from echoic.compiled import Floats
from echoic.config.closed_loop import Condition, Rule, span_of_hours
from echoic.config.settings import Settings
from echoic.detectors.rules.checks import check_labels, check_moments, check_omissions, check_signals
from echoic.detectors.rules.judging import Judge, Verdict
from echoic.detectors.rules.matching import Match, Matcher, Reading
from echoic.events import NOISE, Change, Decision, Early, Omission, Surprise, Trigger
from echoic.formats.notices import notify
from echoic.stream.pipeline.early import EarlyLabeller
from echoic.stream.pipeline.emitter import Emitter
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.registry import kind_of
from echoic.stream.segment.sounds import Glimpse, Glimpses, Named


class ClosedLoop:
    def __init__(self, settings: Settings, model: FittedModel | None, judge: Judge, out: Emitter) -> None:
        self._settings, self._model, self._judge, self._out = settings, model, judge, out
        self._early = settings.early.enabled
        self._labeller = EarlyLabeller(model, settings) if model and model.early else None
        self._own_labels = frozenset(model.labels if model else ())
        self._check(settings.rules)
        self._rules: Mapping[str, Rule] = settings.rules
        self._withheld: deque[Decision] = deque(maxlen=10_000)
        self._sound: dict[str, Any] = {}
        self.early_label: str | None = None

    def _check(self, rules: Mapping[str, Rule]) -> None:
        if model := self._model:
            check_labels(rules, model.labels)
            by_length = sorted(model.baseline, key=lambda sound: sound.duration) if self._early else ()
            check_moments(rules, {sound.label: sound.duration for sound in by_length})
        check_omissions(rules, self._settings.sequence)
        check_signals(rules, self._settings.change, is_song=kind_of(self._settings).is_song)

    def attend(self, glimpses: Glimpses | None) -> None:
        """Prepare for a source."""
        self._describer = glimpses
        self._glimpses = glimpses if glimpses and (self._labeller or glimpses.names_sounds) else None
        self._matcher = Matcher(self._rules, has_early=self._early and self._glimpses is not None)
        self._ask_for_features()
        self._has_own_sound = False
        """Whether the bout has had one of the model's labels."""
        if self._labeller:
            self._labeller.reset()
        self._playbacks: deque[tuple[float, float]] = deque(maxlen=1000)

    def _ask_for_features(self) -> None:
        tested = (str(condition.feature) for rule in self._rules.values() for condition in rule.conditions)
        if self._describer:
            self._describer.describe({*tested, *self._settings.change.features})

    def change(self, rules: Mapping[str, Rule], now: float) -> None:
        """A refusal changes nothing."""
        self._check(rules)
        for match in self._matcher.change(rules):
            self._withhold(match, now, self.early_label, "the rule was changed")
        self._rules = rules
        self._judge.change(rules)
        self._ask_for_features()

    def mask(self, start: float, end: float) -> None:
        self._playbacks.append((start, end))

    def is_masked(self, onset: float, until: float) -> bool:
        while self._playbacks and self._playbacks[0][1] < onset:
            self._playbacks.popleft()
        return any(start < until and onset <= end for start, end in self._playbacks)

    def take_withheld(self) -> list[Decision]:
        return [self._withheld.popleft() for _ in range(len(self._withheld))] if self._withheld else []

    def begin(self, index: int, onset: float, may_be_song: bool) -> None:
        self._sound, self.early_label = {"index": index, "onset": onset}, None
        self._in_song = may_be_song and (self._has_own_sound or self._glimpses is None)
        if self._early and self._labeller and self._glimpses:
            self._labeller.begin(onset)
            self._glimpses.want(self._labeller.undecided)

    def named(self, named: Named) -> None:
        if self._early and not self.is_masked(named.onset, named.decided):
            self.early_label = named.label
            self._out.emit(
                Early, named.decided, **self._sound, label=named.label, confidence=named.confidence
            )
            self._act(self._matcher.on_early(named.label), named.decided, named.label)
            if self._glimpses and self._glimpses.names_sounds and self._matcher.next_measurement is not None:
                self._glimpses.want(True)

    def glimpse(self, glimpse: Glimpse, expectation: Expectation, epoch: float) -> None:
        labeller, glimpses, matcher = self._labeller, self._glimpses, self._matcher
        if glimpses is None or self.is_masked(glimpse.onset, glimpse.decided):
            return
        if (
            labeller
            and labeller.undecided
            and (found := labeller.hear(glimpse, expectation, epoch + glimpse.onset))
        ):
            self.named(Named(glimpse.onset, glimpse.decided, *found))

        def measure(condition: Condition) -> Reading:
            usual = self._model.contours.at(self.early_label, condition.at) if self._model else None
            return glimpses.measure(glimpse, condition, usual)

        self._act(
            matcher.on_measurement(glimpse.decided - glimpse.onset, measure),
            glimpse.decided,
            self.early_label,
        )
        if not (labeller and labeller.undecided) and matcher.next_measurement is None:
            glimpses.want(False)

    def end(self, sound: Surprise, vector: Floats | None) -> None:
        if sound.masked and self._glimpses:
            self._glimpses.excuse()
        is_own = sound.label in self._own_labels
        if self._labeller and vector is not None and not self._labeller.is_same_singer(vector, sound.onset):
            is_own = self._in_song = self._has_own_sound = False
        self._has_own_sound |= is_own
        if not self._rules:
            return
        if sound.ppm and not sound.masked:
            values = sound.features | {"surprise": sound.ppm.information_content_noise_free}
            self._act(self._matcher.on_surprise(sound.label, values), sound.decided, sound.label)
        for match in self._matcher.end_sound(None if sound.label == NOISE else sound.label):
            self._withhold(match, sound.decided, self.early_label, "it could not be measured")

    def end_bout(self) -> None:
        self._has_own_sound = False
        self._matcher.end_bout()

    def changed(self, change: Change) -> None:
        self._act(self._matcher.on_change(change.signal), change.decided, None)

    def omitted(self, omission: Omission) -> None:
        sound, self._sound = self._sound, {"index": omission.index, "onset": omission.onset}
        self._act(self._matcher.on_omission(), omission.decided, None)
        self._sound = sound

    def _act(self, matches: Iterable[Match], decided: float, label: str | None) -> None:
        for match in matches:
            if label is not None and not self._in_song and self._rules[match.rule].within == "song":
                self._withhold(match, decided, label, "not within song")
                continue
            rule = self._rules[match.rule]
            if rule.hours and not is_in_hours(rule.hours, self._out.utc(decided), self._settings.input.zone):
                match = match._replace(is_in_hours=False)
            verdict = self._judge.judge(match, decided)
            if verdict.outcome == "withheld":
                self._note(match.rule, decided, label, verdict)
            else:
                fields = {
                    "rule": match.rule,
                    "label": label,
                    "due": decided + rule.delay,
                    **trigger_fields(verdict),
                }
                self._out.emit(Trigger, decided, **self._sound, **fields, feature=rule.first_feature)

    def _withhold(self, match: Match, decided: float, label: str | None, obstacle: str) -> None:
        value = match.readings[0].value if match.readings else None
        self._note(match.rule, decided, label, Verdict("withheld", f"{match.reason}, but {obstacle}", value))

    def _note(self, rule: str, decided: float, label: str | None, verdict: Verdict) -> None:
        out = self._out
        self._withheld.append(
            Decision(
                rule=rule,
                decided=decided,
                outcome="withheld",
                reason=verdict.reason,
                run=out.run,
                utc=out.utc(decided),
                stream=out.stream,
                source=out.origin.name,
                label=label,
                feature=self._rules[rule].first_feature,
                value=verdict.value,
                limit=verdict.limit,
                **self._sound,
            )
        )


def trigger_fields(verdict: Verdict) -> dict[str, Any]:
    outcome, reason, value, limit, stimulus = verdict
    return {
        "catch": outcome == "catch",
        "reason": reason,
        "value": value,
        "limit": limit,
        "stimulus": stimulus,
    }


def is_in_hours(hours: Iterable[str], moment: datetime | None, zone: tzinfo | None) -> bool:
    if moment is None:
        notify(
            "a recording has no date, so rules' hours are not applied to it: input.time_pattern can give one"
        )
        return True
    local = moment.astimezone(zone)
    minute = 60 * local.hour + local.minute
    spans = map(span_of_hours, hours)
    return any(start <= minute < end if start < end else not end <= minute < start for start, end in spans)

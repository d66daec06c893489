"""Finds the sounds that have a rule's label and context. It remembers nothing beyond the bout."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from echoic.config.closed_loop import ANCHOR, Condition, Rule
from echoic.errors import SettingsError

Stage = Literal["early", "surprise", "change", "omission"]
LONGEST_CONTEXT = 1000


class Reading(NamedTuple):
    value: float | None
    doubt: str = ""
    """Why there is no value."""


class Match(NamedTuple):
    rule: str
    reason: str
    readings: tuple[Reading, ...] = ()
    """One for each of the rule's conditions."""
    is_in_hours: bool = True


class Pattern:
    def __init__(self, name: str, rule: Rule, *, has_early: bool) -> None:
        is_all_late = rule.conditions and not any(condition.is_known_early for condition in rule.conditions)
        self.name, self.rule = name, rule
        self.stage: Stage = rule.on or ("early" if has_early and not is_all_late else "surprise")
        if self.stage == "early" and not has_early:
            raise SettingsError(
                f"rules.{name} is on early events, which need birdsong audio and a fitted model"
            )
        if self.stage != "early" and any(one.band_hz or one.harmonic for one in rule.conditions):
            raise SettingsError(
                f"rules.{name} has band_hz or harmonic, which need birdsong audio and early events"
            )
        self._is_anchored = rule.after[:1] == (ANCHOR,)
        self._steps = [({*choices_of(step), step}, repeats(step)) for step in rule.after[self._is_anchored :]]

    def matches(self, label: str, before: Sequence[str]) -> bool:
        return (not self.rule.label or label in self.rule.label) and self.follows(before)

    def follows(self, before: Sequence[str]) -> bool:
        """Whether the bout's labels so far end in the rule's context."""
        ends = {len(before)}
        for choices, is_repeated in reversed(self._steps):
            starts = set[int]()
            for start in ends:
                while start and start - 1 not in starts and ("*" in choices or before[start - 1] in choices):
                    starts.add(start := start - 1)
                    if not is_repeated:
                        break
            ends = starts
        return 0 in ends and len(before) < LONGEST_CONTEXT if self._is_anchored else bool(ends)

    def reason(self, label: str, before: Sequence[str]) -> str:
        context = [before[place] for place in range(-len(self._steps), 0)]
        return f"{label} after {' '.join(context)}" if context else label


def repeats(step: str) -> bool:
    return len(step) > 1 and step.endswith("+")


def choices_of(step: str) -> list[str]:
    return (step[:-1] if repeats(step) else step).split("|")


class _Pending(NamedTuple):
    """An early match that needs measurements from later in its sound."""

    name: str
    reason: str
    conditions: Sequence[Condition]
    readings: dict[int, Reading]

    def unread(self) -> list[tuple[int, Condition]]:
        return [(place, one) for place, one in enumerate(self.conditions) if place not in self.readings]

    def match(self) -> Match:
        missing = Reading(None, "the sound ended, or was covered by playback")
        return Match(
            self.name,
            self.reason,
            tuple(self.readings.get(place, missing) for place in range(len(self.conditions))),
        )


class Matcher:
    def __init__(self, rules: Mapping[str, Rule], *, has_early: bool) -> None:
        self._has_early = has_early
        self._before: deque[str] = deque(maxlen=LONGEST_CONTEXT)
        self._pending: list[_Pending] = []
        self.change(rules)

    def change(self, rules: Mapping[str, Rule]) -> list[Match]:
        """The context stays. Returns the matches whose rules no longer ask what they were waiting for."""
        self._patterns = [Pattern(name, rule, has_early=self._has_early) for name, rule in rules.items()]
        asked = {name: [(one.feature, one.at) for one in rule.conditions] for name, rule in rules.items()}
        return self._take(
            lambda own: asked.get(own.name) != [(one.feature, one.at) for one in own.conditions]
        )

    @property
    def next_measurement(self) -> float | None:
        """How far into the present sound a feature is needed."""
        unread = (condition for pending in self._pending for _, condition in pending.unread())
        return min((condition.at for condition in unread if condition.is_known_early), default=None)

    def on_early(self, label: str) -> list[Match]:
        self._pending += self._matching("early", label)
        return self._take(lambda pending: not pending.unread())

    def on_measurement(self, age: float, measure: Callable[[Condition], Reading]) -> list[Match]:
        for pending in self._pending:
            due = [(place, one) for place, one in pending.unread() if one.is_known_early and one.at <= age]
            pending.readings.update((place, measure(condition)) for place, condition in due)
        return self._take(lambda pending: not pending.unread())

    def on_surprise(self, label: str, values: Mapping[str, float]) -> list[Match]:
        whole = list(self._matching("surprise", label))
        for is_whole, group in ((False, self._pending), (True, whole)):
            for pending in group:
                for place, condition in pending.unread():
                    if is_whole or not condition.is_known_early:
                        pending.readings[place] = Reading(values.get(str(condition.feature)))
        self._pending += whole
        return self._take(lambda pending: not pending.unread())

    def on_change(self, signal: str) -> list[Match]:
        return [
            Match(pattern.name, f"change in {signal}")
            for pattern in self._patterns
            if pattern.stage == "change" and pattern.rule.signal in (None, signal)
        ]

    def on_omission(self) -> list[Match]:
        return [pending.match() for pending in self._matching("omission", "omission")]

    def end_sound(self, label: str | None) -> list[Match]:
        """`label` joins the context, if there is one. Returns the matches that were never measured."""
        if label is not None:
            self._before.append(label)
        return self._take(lambda _: True)

    def end_bout(self) -> None:
        self._before.clear()

    def _take(self, is_done: Callable[[_Pending], bool]) -> list[Match]:
        done = [pending.match() for pending in self._pending if is_done(pending)]
        if done:
            self._pending = [pending for pending in self._pending if not is_done(pending)]
        return done

    def _matching(self, stage: Stage, label: str) -> Iterator[_Pending]:
        for pattern in self._patterns:
            if pattern.stage == stage and pattern.matches(label, self._before):
                yield _Pending(pattern.name, pattern.reason(label, self._before), pattern.rule.conditions, {})

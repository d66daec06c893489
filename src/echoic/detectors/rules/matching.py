"""Finds the sounds that have a rule's label and context. It remembers nothing beyond the bout."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from echoic.config.closed_loop import Rule
from echoic.errors import SettingsError

Stage = Literal["early", "surprise", "change"]


class Match(NamedTuple):
    rule: str
    reason: str
    value: float | None = None
    """The rule's feature, if it has one and the sound has it too."""


class Pattern:
    def __init__(self, name: str, rule: Rule, *, has_early: bool) -> None:
        if rule.on == "early" and not has_early:
            raise SettingsError(
                f"rules.{name} is on early events, which need birdsong audio and a fitted model"
            )
        self.name, self.rule = name, rule
        self.stage: Stage = rule.on or (
            "early" if has_early and rule.feature not in ("surprise", "duration") else "surprise"
        )
        self._steps = [set(step.split("|")) | {step} for step in rule.after]

    def matches(self, label: str, before: Collection[str]) -> bool:
        if (self.rule.label and label not in self.rule.label) or len(before) < len(self._steps):
            return False
        pairs = zip(reversed(self._steps), reversed(list(before)), strict=False)
        return all(earlier in choices or "*" in choices for choices, earlier in pairs)

    def match(self, reason: str, values: Mapping[str, float]) -> Match:
        return Match(self.name, reason, values.get(self.rule.feature or ""))


class Matcher:
    def __init__(self, rules: Mapping[str, Rule], *, has_early: bool) -> None:
        self._patterns = [Pattern(name, rule, has_early=has_early) for name, rule in rules.items()]
        self._before: deque[str] = deque(maxlen=max((len(rule.after) for rule in rules.values()), default=0))
        self._waiting: list[tuple[Pattern, str]] = []
        """Early rules that have matched the present sound and need a measurement from later in it."""

    @property
    def next_measurement(self) -> float | None:
        """How far into the present sound a feature is needed."""
        return min((pattern.rule.at for pattern, _ in self._waiting), default=None)

    def on_early(self, label: str) -> Iterator[Match]:
        for pattern, reason in self._matching("early", label):
            if pattern.rule.feature:
                self._waiting.append((pattern, reason))
            else:
                yield Match(pattern.name, reason)

    def on_measurement(self, age: float, features: Mapping[str, float]) -> list[Match]:
        due = [entry for entry in self._waiting if entry[0].rule.at <= age]
        self._waiting = [entry for entry in self._waiting if entry not in due]
        return [pattern.match(reason, features) for pattern, reason in due]

    def on_surprise(self, label: str, values: Mapping[str, float]) -> list[Match]:
        return [pattern.match(reason, values) for pattern, reason in self._matching("surprise", label)]

    def on_change(self, signal: str) -> list[Match]:
        return [
            Match(pattern.name, f"change in {signal}")
            for pattern in self._patterns
            if pattern.stage == "change" and pattern.rule.signal in (None, signal)
        ]

    def end_sound(self, label: str | None) -> list[Match]:
        """`label` joins the context, if there is one. Returns the matches that were never measured."""
        waiting, self._waiting = self._waiting, []
        if label is not None:
            self._before.append(label)
        return [Match(pattern.name, reason) for pattern, reason in waiting]

    def end_bout(self) -> None:
        self._before.clear()

    def _matching(self, stage: Stage, label: str) -> Iterator[tuple[Pattern, str]]:
        for pattern in self._patterns:
            if pattern.stage == stage and pattern.matches(label, self._before):
                context = list(self._before)[len(self._before) - len(pattern.rule.after) :]
                yield pattern, f"{label} after {' '.join(context)}" if context else label

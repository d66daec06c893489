"""Trigger rules: which sounds call for an action. They decide, and act on nothing."""

import zlib
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from echoic.config.closed_loop import Rule
from echoic.errors import SettingsError

Stage = Literal["early", "surprise", "change"]
REMEMBERED_VALUES, FEWEST_VALUES = 200, 20


class Verdict(NamedTuple):
    """On a sound whose label and context a rule had matched."""

    rule: str
    outcome: Literal["fire", "catch", "withheld"]
    reason: str


class RuleState:
    def __init__(self, name: str, rule: Rule, seed: int, has_early: bool) -> None:
        if rule.on == "early" and not has_early:
            raise SettingsError(
                f"rules.{name} is on early events, which need birdsong audio and a fitted model"
            )
        self.name, self.rule = name, rule
        self.stage: Stage = rule.on or (
            "early" if has_early and rule.feature not in ("surprise", "duration") else "surprise"
        )
        self._pattern = [set(step.split("|")) | {step} for step in rule.after]
        self._values: deque[float] = deque(maxlen=REMEMBERED_VALUES)
        self._firings: deque[float] = deque(maxlen=rule.max_per_minute)
        # Seeded by name, so that adding a rule leaves the others' catch trials as they were.
        self._chance = np.random.default_rng([seed, zlib.crc32(name.encode())])

    def matches(self, label: str, before: Collection[str]) -> bool:
        if (self.rule.label and label not in self.rule.label) or len(before) < len(self._pattern):
            return False
        pairs = zip(reversed(self._pattern), reversed(list(before)), strict=False)
        return all(earlier in choices or "*" in choices for choices, earlier in pairs)

    def judge(self, time: float, values: Mapping[str, float], reason: str) -> Verdict:
        rule, firings = self.rule, self._firings
        if rule.feature:
            passed, reason = self._compare(rule.feature, values.get(rule.feature), reason)
            if not passed:
                return Verdict(self.name, "withheld", reason)
        if firings and time - firings[-1] < rule.refractory:
            return Verdict(self.name, "withheld", f"{reason}, but within the refractory time")
        if len(firings) == rule.max_per_minute and time - firings[0] < 60:
            return Verdict(self.name, "withheld", f"{reason}, but over the rate cap")
        firings.append(time)
        return Verdict(self.name, "catch" if self._chance.random() < rule.catch else "fire", reason)

    def _compare(self, feature: str, value: float | None, reason: str) -> tuple[bool, str]:
        if value is None:
            return False, f"{reason}, but it has no {feature}"
        rule, history = self.rule, sorted(self._values)
        self._values.append(value)
        limits = [("above", rule.above), ("below", rule.below)]
        for side, percent in (("above", rule.above_percentile), ("below", rule.below_percentile)):
            if percent is not None:
                if len(history) < FEWEST_VALUES:
                    return False, f"{reason}, but the percentile is still being learned"
                limits.append((side, history[round(percent / 100 * (len(history) - 1))]))
        for side, limit in limits:
            if limit is not None:
                if not (value > limit if side == "above" else value < limit):
                    return False, f"{reason}, but {feature} {value:.5g} is not {side} {limit:.5g}"
                reason += f", {feature} {value:.5g} {side} {limit:.5g}"
        return True, reason


class Triggers:
    def __init__(self, rules: Mapping[str, Rule], seed: int, *, has_early: bool) -> None:
        self.states = [RuleState(name, rule, seed, has_early) for name, rule in rules.items()]
        self._before: deque[str] = deque(maxlen=max((len(rule.after) for rule in rules.values()), default=0))
        self._waiting: list[tuple[RuleState, str]] = []
        """Early rules that have matched the present sound and need a measurement from later in it."""

    def check_labels(self, known: Collection[str]) -> None:
        """A misspelt label would otherwise just never fire."""
        for state in self.states:
            steps = (choice for step in state.rule.after if step not in known for choice in step.split("|"))
            for label in {*state.rule.label, *steps} - {"*", *known}:
                raise SettingsError(
                    f"rules.{state.name} names {label!r}, but the model's labels are {', '.join(known)}"
                )

    @property
    def next_measurement(self) -> float | None:
        """How far into the present sound a feature is needed."""
        return min((state.rule.at for state, _ in self._waiting), default=None)

    def on_early(self, label: str, time: float) -> Iterator[Verdict]:
        for state, reason in self._matching("early", label):
            if state.rule.feature:
                self._waiting.append((state, reason))
            else:
                yield state.judge(time, {}, reason)

    def on_measurement(self, age: float, time: float, features: Mapping[str, float]) -> list[Verdict]:
        due = [entry for entry in self._waiting if entry[0].rule.at <= age]
        self._waiting = [entry for entry in self._waiting if entry not in due]
        return [state.judge(time, features, reason) for state, reason in due]

    def on_surprise(self, label: str, time: float, values: Mapping[str, float]) -> list[Verdict]:
        return [state.judge(time, values, reason) for state, reason in self._matching("surprise", label)]

    def on_change(self, signal: str, time: float) -> list[Verdict]:
        states = (
            state for state in self.states if state.stage == "change" and state.rule.signal in (None, signal)
        )
        return [state.judge(time, {}, f"change in {signal}") for state in states]

    def end_sound(self, label: str | None) -> list[Verdict]:
        """`label` joins the pattern; None for a sound that has none."""
        waiting, self._waiting = self._waiting, []
        if label is not None:
            self._before.append(label)
        return [
            Verdict(state.name, "withheld", f"{reason}, but it could not be measured")
            for state, reason in waiting
        ]

    def end_bout(self) -> None:
        self._before.clear()

    def _matching(self, stage: Stage, label: str) -> Iterator[tuple[RuleState, str]]:
        for state in self.states:
            if state.stage == stage and state.matches(label, self._before):
                context = list(self._before)[len(self._before) - len(state.rule.after) :]
                yield state, f"{label} after {' '.join(context)}" if context else label

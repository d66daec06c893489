"""Decides whether a match fires. All that rules remember is here, and lasts as long as the experiment."""

import zlib
from collections import deque
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from echoic.checks import SavedArrays
from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.detectors.rules.matching import Match

FORMAT = 1
REMEMBERED_VALUES, FEWEST_VALUES = 200, 20


class Verdict(NamedTuple):
    outcome: Literal["fire", "catch", "withheld"]
    reason: str


class Judge:
    """Its clock runs on from source to source, with one bout gap between them."""

    def __init__(self, settings: Settings) -> None:
        self._histories = {name: _History(name, rule, settings.seed) for name, rule in settings.rules.items()}
        self._gap, self._epoch = settings.sequence.bout_gap, 0.0

    def judge(self, match: Match, time: float) -> Verdict:
        """`time` is in the present source."""
        return self._histories[match.rule].judge(match, self._epoch + time)

    def end_source(self, seconds: float) -> None:
        self._epoch += seconds + self._gap

    def state(self, now: float) -> dict[str, Any]:
        state: dict[str, Any] = {"format": FORMAT, "names": np.array(list(self._histories), np.str_)}
        for place, history in enumerate(self._histories.values()):
            state |= history.state(f"{place}-", self._epoch + now)
        return state

    def restore(self, state: Mapping[str, Any], then: float) -> None:
        """Go on from a `state()` that was taken at `then`. A rule that is new starts afresh."""
        saved = SavedArrays(state, "rules'", FORMAT)
        for place, name in enumerate(saved.texts("names", (None,))):
            if name in self._histories:
                self._histories[name].restore(saved, f"{place}-", self._epoch + then)


class _History:
    def __init__(self, name: str, rule: Rule, seed: int) -> None:
        self._rule = rule
        self._values: deque[float] = deque(maxlen=REMEMBERED_VALUES)
        self._firings: deque[float] = deque(maxlen=rule.max_per_minute)
        # Seeded by name, so that adding a rule leaves the others' catch trials as they were.
        self._seed = [seed, zlib.crc32(name.encode())]
        self._chance, self._draws = np.random.default_rng(self._seed), 0
        self._subject = rule.model_dump_json(include={"on", "label", "after", "feature", "at"})
        """What the values are of. They outlast a new threshold, but not a change to this."""

    def judge(self, match: Match, time: float) -> Verdict:
        rule, firings, reason = self._rule, self._firings, match.reason
        if rule.feature:
            passed, reason = self._compare(rule.feature, match.value, reason)
            if not passed:
                return Verdict("withheld", reason)
        if firings and time - firings[-1] < rule.refractory:
            return Verdict("withheld", f"{reason}, but within the refractory time")
        if len(firings) == rule.max_per_minute and time - firings[0] < 60:
            return Verdict("withheld", f"{reason}, but over the rate cap")
        firings.append(time)
        self._draws += 1
        return Verdict("catch" if self._chance.random() < rule.catch else "fire", reason)

    def _compare(self, feature: str, value: float | None, reason: str) -> tuple[bool, str]:
        if value is None:
            return False, f"{reason}, but it has no {feature}"
        rule, history = self._rule, sorted(self._values)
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

    def state(self, prefix: str, now: float) -> dict[str, Any]:
        own = {
            "subject": self._subject,
            "values": np.array(self._values),
            "ages": now - np.array(self._firings),
            "draws": self._draws,
        }
        return {prefix + key: value for key, value in own.items()}

    def restore(self, saved: SavedArrays, prefix: str, then: float) -> None:
        values = saved.floats(f"{prefix}values", (None,), -1e300, 1e300).tolist()
        is_same = saved.texts(f"{prefix}subject", ()) == [self._subject]
        self._values = deque(values if is_same else (), REMEMBERED_VALUES)
        firings = then - saved.floats(f"{prefix}ages", (None,), -1e12, 1e12)
        self._firings = deque(firings.tolist(), self._rule.max_per_minute)
        self._draws = int(saved.integers(f"{prefix}draws", (), 0, 2**62))
        self._chance = np.random.Generator(np.random.PCG64(self._seed).advance(self._draws))

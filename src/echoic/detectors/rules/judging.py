"""Decides whether a match fires. All that rules remember is here, and lasts as long as the experiment."""

import json
import zlib
from collections import deque
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from echoic.checks import SavedArrays
from echoic.config.closed_loop import Condition, Rule
from echoic.config.settings import Settings
from echoic.detectors.rules.matching import Match, Reading

FORMAT = 1
REMEMBERED_VALUES, FEWEST_VALUES = 200, 20


class Verdict(NamedTuple):
    outcome: Literal["fire", "catch", "withheld"]
    reason: str
    value: float | None = None
    limit: float | None = None
    """Both are of the rule's first condition."""
    stimulus: int | None = None


class Judge:
    """Its clock runs on from source to source, with one bout gap between them."""

    def __init__(self, settings: Settings) -> None:
        self._histories = {name: _History(name, rule, settings.seed) for name, rule in settings.rules.items()}
        self._gap, self._epoch, self._seed = settings.sequence.bout_gap, 0.0, settings.seed

    def change(self, rules: Mapping[str, Rule]) -> None:
        """Each keeps what it would keep through a restart."""
        state = self.state(0.0)
        self._histories = {name: _History(name, rule, self._seed) for name, rule in rules.items()}
        self.restore(state, 0.0)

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
                self._histories[name].restore(saved, f"{place}-", self._epoch + then, state)


class _Test:
    """One condition, and the values from which its percentiles come."""

    def __init__(self, rule: Rule, condition: Condition) -> None:
        self._condition = condition
        self.values: deque[float] = deque(maxlen=REMEMBERED_VALUES)
        subject = rule.model_dump(include={"on", "label", "after"}) | condition.model_dump(
            include={"feature", "at"}
        )
        self.subject = json.dumps(subject, separators=(",", ":"), ensure_ascii=False)
        """What the values are of. They outlast a new threshold, but not a change to this."""

    def compare(self, reading: Reading) -> tuple[bool, str, float | None]:
        """Whether it holds, that in words, and the limit that it broke or else came nearest to."""
        condition, (value, doubt), history = self._condition, reading, sorted(self.values)
        if value is None:
            return (
                False,
                f"its {condition.feature} is doubtful: {doubt}"
                if doubt
                else f"it has no {condition.feature}",
                None,
            )
        self.values.append(value)
        fixed = ("above", condition.above), ("below", condition.below)
        limits = [(side, limit) for side, limit in fixed if limit is not None]
        for side, percent in (("above", condition.above_percentile), ("below", condition.below_percentile)):
            if percent is not None:
                if len(history) < FEWEST_VALUES:
                    return False, "the percentile is still being learned", None
                limits.append((side, history[round(percent / 100 * (len(history) - 1))]))
        room, side, limit = min(
            (value - limit if side == "above" else limit - value, side, limit) for side, limit in limits
        )
        return (
            room > 0,
            f"{condition.feature} {value:.5g} {'' if room > 0 else 'is not '}{side} {limit:.5g}",
            limit,
        )


class _History:
    def __init__(self, name: str, rule: Rule, seed: int) -> None:
        self._rule, self._tests = rule, [_Test(rule, condition) for condition in rule.conditions]
        self._firings: deque[float] = deque(maxlen=rule.max_per_minute)
        # Seeded by name, so that adding a rule leaves the others' catch trials as they were.
        self._seed = [seed, zlib.crc32(name.encode())]
        self._chance, self._draws = np.random.default_rng(self._seed), 0

    def judge(self, match: Match, time: float) -> Verdict:
        rule, firings = self._rule, self._firings
        results = [test.compare(reading) for test, reading in zip(self._tests, match.readings, strict=True)]
        value, limit = (match.readings[0].value, results[0][2]) if results else (None, None)
        reason = ", ".join([match.reason, *(words for holds, words, _ in results if holds)])
        if not match.is_in_hours:
            return Verdict("withheld", f"{match.reason}, but outside its hours", value)
        obstacles = [words for holds, words, _ in results if not holds]
        if firings and time - firings[-1] < rule.refractory:
            obstacles.append("within the refractory time")
        if len(firings) == rule.max_per_minute and time - firings[0] < 60:
            obstacles.append("over the rate cap")
        if obstacles:
            return Verdict("withheld", f"{reason}, but {obstacles[0]}", value, limit)
        firings.append(time)
        self._draws += 1
        if self._chance.random() < rule.catch:
            return Verdict("catch", reason, value, limit)
        return Verdict("fire", reason, value, limit, self._stimulus() if rule.play_one_of else None)

    def _stimulus(self) -> int:
        return 1 + int(
            np.random.default_rng([*self._seed, self._draws]).integers(len(self._rule.play_one_of))
        )

    def state(self, prefix: str, now: float) -> dict[str, Any]:
        own: dict[str, Any] = {"ages": now - np.array(self._firings), "draws": self._draws}
        for place, test in enumerate(self._tests):
            own |= {f"subject{place or ''}": test.subject, f"values{place or ''}": np.array(test.values)}
        return {prefix + key: value for key, value in own.items()}

    def restore(self, saved: SavedArrays, prefix: str, then: float, keys: Collection[str]) -> None:
        for place, test in enumerate(self._tests):
            subject, values = (f"{prefix}{key}{place or ''}" for key in ("subject", "values"))
            test.values.clear()
            if subject in keys and saved.texts(subject, ()) == [test.subject]:
                test.values += saved.floats(values, (None,), -1e300, 1e300).tolist()
        firings = then - saved.floats(f"{prefix}ages", (None,), -1e12, 1e12)
        self._firings = deque(firings.tolist(), self._rule.max_per_minute)
        self._draws = int(saved.integers(f"{prefix}draws", (), 0, 2**62))
        self._chance = np.random.Generator(np.random.PCG64(self._seed).advance(self._draws))

"""What each rule met, day by day: its feature and threshold, its hits, and its branch."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, tzinfo
from typing import NamedTuple, TextIO

import numpy as np

from echoic.config.closed_loop import Rule
from echoic.detectors.rules.matching import LONGEST_CONTEXT, Pattern
from echoic.errors import InputError
from echoic.events import NOISE, Bout, Decision, Event, Surprise, Trigger
from echoic.formats.cells import write_table

Z_95 = 1.959964


class Day(NamedTuple):
    rule: str
    feature: str | None
    day: date | None
    matches: int
    measured: int
    mean: float | None
    sd: float | None
    limit: float | None
    compared: int
    """Those that met a threshold: not doubtful, nor outside the rule's hours or song."""
    triggers: int
    catch_trials: int
    hit_rate: float | None
    """Triggers and catch trials, of those compared."""
    catch_mean: float | None
    actions_delivered: int | None
    actions_not_delivered: int | None
    contexts: int | None
    branch_taken: int | None
    branch_probability: float | None
    branch_low: float | None
    branch_high: float | None


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    values: list[float] = field(default_factory=list)
    limits: list[float] = field(default_factory=list)
    caught: list[float] = field(default_factory=list)


class Learning:
    """`rules` say what the branches are. All else is in the events."""

    def __init__(self, rules: Mapping[str, Rule], zone: tzinfo | None) -> None:
        self._zone, self._streams = zone, set[str]()
        self._branches = [
            Pattern(name, rule, has_early=True) for name, rule in rules.items() if rule.after and rule.label
        ]
        self._before: deque[str] = deque(maxlen=LONGEST_CONTEXT)
        self._origin = "", ""
        self._tallies: defaultdict[tuple[str, str | None, date | None], _Tally] = defaultdict(_Tally)

    def watching(self, events: Iterable[Event | Decision]) -> Iterator[Event | Decision]:
        for event in events:
            if isinstance(event, Trigger) or (isinstance(event, Decision) and event.outcome == "withheld"):
                self._count(event)
            elif isinstance(event, Decision):
                if (
                    event.rule
                    and (event.action or event.outcome == "disarmed")
                    and event.outcome != "stopped"
                ):
                    self._tally(event.rule, event.feature, event).counts.update(
                        actions=1, delivered=int(event.outcome == "delivered")
                    )
            elif isinstance(event, Bout):
                self._before.clear()
            elif isinstance(event, Surprise) and event.label != NOISE and self._branches:
                self._follow(event)
            yield event

    def _tally(self, rule: str, feature: str | None, event: Event | Decision) -> _Tally:
        self._streams |= {event.stream} if event.stream else set()
        if len(self._streams) > 1:
            raise InputError(
                f"there are several streams: choose from {', '.join(sorted(self._streams))} with --stream"
            )
        return self._tallies[rule, feature, event.utc.astimezone(self._zone).date() if event.utc else None]

    def _count(self, match: Trigger | Decision) -> None:
        tally = self._tally(str(match.rule), match.feature, match)
        kind = ("catch" if match.catch else "trigger") if isinstance(match, Trigger) else "withheld"
        tally.counts[kind] += 1
        for numbers, number in (
            (tally.values, match.value),
            (tally.limits, match.limit),
            (tally.caught, match.value if kind == "catch" else None),
        ):
            if number is not None:
                numbers.append(number)

    def _follow(self, sound: Surprise) -> None:
        if self._origin != (sound.run, sound.source):
            self._origin = sound.run, sound.source
            self._before.clear()
        for branch in self._branches:
            if branch.follows(self._before):
                self._tally(branch.name, branch.rule.first_feature, sound).counts.update(
                    contexts=1, taken=int(sound.label in branch.rule.label)
                )
        self._before.append(sound.label)

    def days(self) -> list[Day]:
        keys = sorted(self._tallies, key=lambda key: (key[0], key[1] or "", key[2] or date.min))
        return [_day(*key, self._tallies[key]) for key in keys]


def _day(rule: str, feature: str | None, day: date | None, tally: _Tally) -> Day:
    counts, values, limits = tally.counts, tally.values, tally.limits
    hits, contexts, taken = counts["trigger"] + counts["catch"], counts["contexts"], counts["taken"]
    low, high = wilson(taken, contexts) if contexts else (None, None)
    return Day(
        rule=rule,
        feature=feature,
        day=day,
        matches=hits + counts["withheld"],
        measured=len(values),
        mean=float(np.mean(values)) if values else None,
        sd=float(np.std(values, ddof=1)) if len(values) > 1 else None,
        limit=float(np.median(limits)) if limits else None,
        compared=len(limits),
        triggers=counts["trigger"],
        catch_trials=counts["catch"],
        hit_rate=min(1.0, hits / len(limits)) if limits else None,
        catch_mean=float(np.mean(tally.caught)) if tally.caught else None,
        actions_delivered=counts["delivered"] if counts["actions"] else None,
        actions_not_delivered=counts["actions"] - counts["delivered"] if counts["actions"] else None,
        contexts=contexts or None,
        branch_taken=taken if contexts else None,
        branch_probability=taken / contexts if contexts else None,
        branch_low=low,
        branch_high=high,
    )


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    centre, half = count + Z_95**2 / 2, Z_95 * math.sqrt(count * (1 - count / total) + Z_95**2 / 4)
    return max(0.0, (centre - half) / (total + Z_95**2)), min(1.0, (centre + half) / (total + Z_95**2))


def percent_a_day(days: Iterable[Day]) -> float | None:
    """From a line through the logarithms of the days' means, each weighted by its renditions."""
    points = [(one.day.toordinal(), one.mean, one.measured) for one in days if one.day and one.mean]
    if len(points) < 2 or min(mean for _, mean, _ in points) < 0:
        return None
    numbers, means, counts = np.array(points).T
    return 100 * math.expm1(np.polyfit(numbers - numbers[0], np.log(means), 1, w=np.sqrt(counts))[0])


def write_days(events: Iterable[Event | Decision], learning: Learning, file: TextIO) -> None:
    deque(learning.watching(events), maxlen=0)
    write_table(file, Day._fields, learning.days())

"""Scores trigger rules against annotations, without acting."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from echoic.blocks import Row
from echoic.config.settings import Settings
from echoic.detectors.rules.matching import LONGEST_CONTEXT, Pattern
from echoic.events import NOISE, Event, Trigger
from echoic.formats.annotation_files import annotation_of
from echoic.offline.scoring.measures import in_bouts, onsets_of

REACH = 0.03
"""A trigger belongs to the annotated syllable whose onset is nearest to its sound's, within this."""


class Rehearsal:
    """A rule's targets are the annotated syllables that have its label and context."""

    def __init__(self, settings: Settings) -> None:
        self._input, self._bout_gap = settings.input, settings.sequence.bout_gap or np.inf
        rules = {name: rule for name, rule in settings.rules.items() if rule.on != "change"}
        self._rules = [Pattern(name, rule, has_early=True) for name, rule in rules.items()]
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._delays: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, path: Path, events: Sequence[Event]) -> None:
        if not self._rules or not (truth := annotation_of(path, self._input)):
            return
        onsets = onsets_of(truth)
        for rule in self._rules:
            fired = [event for event in events if isinstance(event, Trigger) and event.rule == rule.name]
            inside = in_bouts(onsets_of(fired), truth)
            targets, counts = self._targets(rule, truth), self._counts[rule.name]
            counts.update(targets=len(targets), other_syllables=len(truth) - len(targets))
            for trigger, counted in zip(fired, inside, strict=True):
                place = int(np.abs(onsets - trigger.onset).argmin())
                if place in targets and abs(onsets[place] - trigger.onset) <= REACH:
                    targets.remove(place)
                    counts.update(hits=1, hits_while_sounding=int(trigger.due < truth[place].end))
                    self._delays[rule.name].append(1000 * (trigger.due - onsets[place]))
                else:
                    counts["false_triggers" if counted else "triggers_outside_annotated_bouts"] += 1
            counts["misses"] += len(targets)

    def summary(self) -> dict[str, Any]:
        keys = (
            "targets",
            "hits",
            "hits_while_sounding",
            "misses",
            "other_syllables",
            "false_triggers",
            "triggers_outside_annotated_bouts",
        )
        return {
            name: {key: counts[key] for key in keys} | {"ms_after_onset": percentiles(self._delays[name])}
            for name, counts in self._counts.items()
        }

    def _targets(self, rule: Pattern, truth: Sequence[Row]) -> set[int]:
        targets, ended = set(), -np.inf
        before: list[str] = []
        for place, row in enumerate(truth):
            if row.label != NOISE:
                before = [] if row.onset - ended > self._bout_gap else before[-LONGEST_CONTEXT:]
                if rule.matches(row.label, before):
                    targets.add(place)
                before.append(row.label)
                ended = row.end
        return targets


def percentiles(values: Sequence[float]) -> dict[str, float] | None:
    if not values:
        return None
    figures = [*np.percentile(values, (1, 50, 95, 99)), np.std(values)]
    return {
        name: round(float(value), 3)
        for name, value in zip(("p1", "p50", "p95", "p99", "jitter"), figures, strict=True)
    }

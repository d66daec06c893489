"""Gathers what a report shows, in one pass over the events."""

import random
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from datetime import date
from typing import Generic, TypeVar

from echoic.events import Bout, Change, Decision, Event, Gap, Surprise, Trigger
from echoic.plots.graph import Transitions

EXAMPLES, EXCERPTS = 10, 4
EXCERPT_SOUNDS, EXCERPT_SECONDS = 80, 5.0
MOST_LISTED = 200

Item = TypeVar("Item")


class Sample(Generic[Item]):
    """An even random choice among all that were offered."""

    def __init__(self, size: int, rng: random.Random) -> None:
        self._size, self._rng, self.offered = size, rng, 0
        self.items: list[Item] = []

    def offer(self, item: Item) -> None:
        self.offered += 1
        if len(self.items) < self._size:
            self.items.append(item)
        elif (place := int(self._rng.random() * self.offered)) < self._size:
            self.items[place] = item


def _unix_time(event: Surprise | Change | Trigger | Gap | Bout) -> float:
    return (event.utc.timestamp() if event.utc else 0.0) - (event.decided - event.onset)


class Summary:
    """Times are Unix times if all events are `dated`, and otherwise seconds along the files end to end."""

    def __init__(self, events: Iterable[Event | Decision]) -> None:
        rng = random.Random(0)
        self.dated = True
        self.streams: set[str] = set()
        self.times, self.bits = array("d"), array("d")
        self.examples: dict[str, Sample[Surprise]] = defaultdict(lambda: Sample(EXAMPLES, rng))
        self.excerpts: Sample[list[Surprise]] = Sample(EXCERPTS, rng)
        self.transitions = Transitions()
        self.changes: deque[tuple[float, Change]] = deque(maxlen=MOST_LISTED)
        self.gaps: deque[tuple[float, Gap]] = deque(maxlen=MOST_LISTED)
        self.counts: Counter[str] = Counter()
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self.lost_seconds = self._earlier_files = self._latest = 0.0
        self._origin = "", ""
        self._excerpt: list[Surprise] = []
        self._along = array("d")
        """The times that stand in if some event turns out to have no date."""
        self.days: dict[date, Counter[str]] = defaultdict(Counter)
        for event in events:
            if not isinstance(event, Decision):
                self._add(event)
            elif event.rule is not None and event.outcome not in (
                "fired",
                "catch",
            ):  # Triggers tell of those.
                self.outcomes[event.rule, " ".join(filter(None, (event.action, event.outcome)))] += 1
        self._end_excerpt()
        if self.dated:
            self.changes = deque((_unix_time(change), change) for _, change in self.changes)
            self.gaps = deque((_unix_time(gap), gap) for _, gap in self.gaps)
        else:
            self.times = self._along

    def _add(self, event: Event) -> None:
        if (event.run, event.source) != self._origin:
            self._end_excerpt()
            self._origin, self._earlier_files = (event.run, event.source), self._latest
            self.streams.add(event.stream)
            self.dated &= bool(event.utc)
        self.transitions.add(event)
        if not isinstance(event, Surprise | Change | Trigger | Gap | Bout):
            return
        self._latest = self._earlier_files + event.decided
        time = self._earlier_files + event.onset
        self.counts[event.type] += 1
        if self.dated and not (isinstance(event, Surprise) and not event.ppm):
            self.days[date.fromtimestamp(_unix_time(event))][event.type] += 1
        if isinstance(event, Surprise):
            self._hear(event, time)
        elif isinstance(event, Bout):
            self._end_excerpt()
        elif isinstance(event, Change):
            self.changes.append((time, event))
        elif isinstance(event, Gap):
            self.gaps.append((time, event))
            self.lost_seconds += event.offset - event.onset
        else:
            self.outcomes[event.rule, "catch trials" if event.catch else "triggers"] += 1

    def _hear(self, sound: Surprise, time: float) -> None:
        self.examples[sound.label].offer(sound)
        if sound.ppm:
            self._along.append(time)
            self.times.append(_unix_time(sound))
            self.bits.append(sound.ppm.information_content_noise_free)
        excerpt = self._excerpt
        if excerpt and (len(excerpt) == EXCERPT_SOUNDS or sound.onset - excerpt[0].onset > EXCERPT_SECONDS):
            self._end_excerpt()
        self._excerpt.append(sound)

    def _end_excerpt(self) -> None:
        """A lone call or a little noise shows nothing of the segmentation, unless there is nothing else."""
        accepted = sum(sound.ppm is not None for sound in self._excerpt)
        if accepted >= 5 or (accepted and not self.excerpts.offered):
            self.excerpts.offer(self._excerpt)
        self._excerpt = []

"""How well two or more sets of labels agree."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from echoic.blocks import Row
from echoic.compiled import Floats
from echoic.events import NOISE, Surprise, Trigger

TOLERANCE = 0.010
ANNOTATED_BOUT_GAP, BOUT_MARGIN = 0.5, 0.05


def pair_up(first: Floats, second: Floats, tolerance: float = TOLERANCE) -> dict[int, int]:
    """For each onset of `first` that has one, the place of its match in `second`. Both are in order."""
    pairs, other, others = {}, 0, second.tolist()
    for place, onset in enumerate(first.tolist()):
        while other < len(others) and onset - others[other] > tolerance:
            other += 1
        if other < len(others) and others[other] - onset <= tolerance:
            pairs[place] = other
            other += 1
    return pairs


def in_bouts(onsets: Floats, annotation: Sequence[Row]) -> NDArray[np.bool_]:
    """Which onsets lie within annotated bouts. People often leave the isolated calls between them out."""
    if not annotation:
        return np.zeros(len(onsets), bool)
    starts, ends = np.array([(row.onset, row.end) for row in annotation]).T
    breaks = starts[1:] - ends[:-1] >= ANNOTATED_BOUT_GAP
    begun = np.searchsorted(starts[np.append(True, breaks)] - BOUT_MARGIN, onsets, "right")
    return np.asarray(begun > np.searchsorted(ends[np.append(breaks, True)] + BOUT_MARGIN, onsets))


def cohen_kappa(first: Sequence[str], second: Sequence[str]) -> float | None:
    """Agreement beyond chance between two raters (Cohen 1960). None if chance alone would agree always."""
    if not first:
        return None
    counts = Counter(first)
    chance = sum(counts[label] * count for label, count in Counter(second).items()) / len(first) ** 2
    return _beyond(sum(a == b for a, b in zip(first, second, strict=True)) / len(first), chance)


def fleiss_kappa(*raters: Sequence[str]) -> float | None:
    """Agreement beyond chance among two or more raters of the same sounds (Fleiss 1971)."""
    votes = [Counter(labels) for labels in zip(*raters, strict=True)]
    if not votes:
        return None
    agreeing = sum(count * (count - 1) for vote in votes for count in vote.values())
    totals = Counter(label for rater in raters for label in rater)
    chance = sum(count**2 for count in totals.values()) / totals.total() ** 2
    return _beyond(agreeing / (totals.total() * (len(raters) - 1)), chance)


def _beyond(observed: float, chance: float) -> float | None:
    return (observed - chance) / (1 - chance) if chance < 1 else None


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    """The fewest insertions, deletions and substitutions that turn one into the other."""
    others, steps = np.array(second, str), np.arange(len(second) + 1)
    costs = steps
    for label in first:
        direct = np.concatenate([costs[:1] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (others != label))])
        costs = np.minimum.accumulate(direct - steps) + steps
    return int(costs[-1])


def matching_names(given: Sequence[str], found: Sequence[Any]) -> list[str]:
    """`found`, with each name replaced by the given label that it meets most often, as in the paper."""
    meaning = {
        name: label for (name, label), _ in reversed(Counter(zip(found, given, strict=True)).most_common())
    }
    return [NOISE if name == NOISE else meaning[name] for name in found]


def onsets_of(sounds: Sequence[Row | Surprise | Trigger]) -> Floats:
    return np.array([sound.onset for sound in sounds])


class Tally:
    """Only sounds within annotated bouts count. An annotated `-` counts for onsets and not for labels."""

    def __init__(self) -> None:
        self.hits = self.claimed = self.annotated = self.labelled = self.errors = 0
        self.pairs: list[tuple[str, str]] = []
        """The given and the found label of each labelled syllable that was found on time."""
        self._given, self._near = Counter[str](), list[tuple[str, str]]()

    def add(self, truth: Sequence[Row], sounds: Sequence[Row | Surprise]) -> None:
        sounds = [
            sound for sound, inside in zip(sounds, in_bouts(onsets_of(sounds), truth), strict=True) if inside
        ]
        times = onsets_of(truth), onsets_of(sounds)
        matched = {other: truth[place].label for place, other in pair_up(*times).items()}
        found = [
            (matched.get(place), sound.label)
            for place, sound in enumerate(sounds)
            if place in matched or sound.label != NOISE
        ]
        wanted = [row.label for row in truth if row.label != NOISE]
        self.hits += sum(given is not None and (label != NOISE or given == NOISE) for given, label in found)
        self.claimed, self.annotated = self.claimed + len(found), self.annotated + len(truth)
        self.errors += edit_distance(wanted, [label for given, label in found if given != NOISE])
        self.labelled += len(wanted)
        self.pairs += [(given, label) for given, label in found if given is not None and given != NOISE]
        self._given.update(wanted)
        self._near += [
            (truth[place].label, sounds[other].label)
            for place, other in pair_up(*times, 2 * TOLERANCE).items()
        ]

    def types_not_found(self, *, match_names: bool = False) -> list[str]:
        """Those that were missed or mistaken more often than not."""
        given, found = [pair[0] for pair in self._near], [pair[1] for pair in self._near]
        found = matching_names(given, found) if match_names else found
        right = Counter(label for label, other in zip(given, found, strict=True) if label == other)
        return sorted(label for label, count in self._given.items() if 2 * right[label] < count)

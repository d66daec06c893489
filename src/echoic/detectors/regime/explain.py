"""Names the transitions or labels that moved most in a change."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from echoic.detectors.regime.observations import Observation
from echoic.events import Moved

MOST = 5


def moved_transitions(before: Sequence[Observation], after: Sequence[Observation]) -> tuple[Moved, ...]:
    """Ranked by how far each one's count after the change is from what its old probability would give."""
    pairs = [Counter((sound.previous, sound.label) for sound in side) for side in (before, after)]
    contexts = [Counter(sound.previous for sound in side) for side in (before, after)]
    ranked = []
    for previous, label in pairs[0] | pairs[1]:
        if visits := contexts[1][previous]:
            old, new = (pairs[side][previous, label] / max(contexts[side][previous], 1) for side in (0, 1))
            blend = (old + new) / 2
            weight = visits * (new - old) ** 2 / (blend * (1 - blend) + 0.01)
            ranked.append((weight, Moved(previous, label, old, new)))
    return _top(ranked)


def moved_labels(
    before: Iterable[tuple[str, float]], after: Iterable[tuple[str, float]]
) -> tuple[Moved, ...]:
    """Ranked by each one's part in the change of the signal's mean."""
    old: defaultdict[str, list[float]] = defaultdict(list)
    new: defaultdict[str, list[float]] = defaultdict(list)
    for side, readings in ((old, before), (new, after)):
        for label, value in readings:
            side[label].append(value)
    overall = fmean(value for values in old.values() for value in values)
    moves = [
        Moved(None, label, fmean(old.get(label, [overall])), fmean(values)) for label, values in new.items()
    ]
    return _top([(len(new[move.label]) * abs(move.after - move.before), move) for move in moves])


def _top(ranked: list[tuple[float, Moved]]) -> tuple[Moved, ...]:
    ranked.sort(key=lambda entry: -entry[0])
    return tuple(move for weight, move in ranked[:MOST] if weight > 0)

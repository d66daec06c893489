"""Names the transitions or labels that moved most in a change."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from statistics import fmean

from echoic.detectors.regime.observations import NOISE_FREE, Observation, RegimeChange
from echoic.events import NOISE, Moved

MOST = 5
REMEMBERED, PLOTTED = 2000, 200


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


class Heard:
    """The latest sounds as the user saw them: with the events' labels, and the surprise that is plotted."""

    def __init__(self, fitted: Iterable[str]) -> None:
        self._fitted = Counter(fitted)
        self._sounds: deque[tuple[float, str, float | None]] = deque(maxlen=REMEMBERED)

    def append(self, sound: Observation) -> None:
        if sound.label != NOISE:
            self._sounds.append((sound.time, sound.label, sound.values.get(NOISE_FREE)))

    def added_to(self, change: RegimeChange) -> RegimeChange:
        before = [sound for sound in self._sounds if sound[0] < change.first.time]
        after = list(self._sounds)[len(before) :]
        bits = [[bits for *_, bits in side if bits is not None] for side in (before[-PLOTTED:], after)]
        old, new = (Counter(label for _, label, _ in side) for side in (before, after))
        old += self._fitted if len(before) < PLOTTED else Counter()
        new = new if old.total() >= PLOTTED / 2 else Counter()
        scale = new.total() / max(old.total(), 1)
        return change._replace(
            new_labels=tuple(sorted(label for label in new if new[label] >= max(2, 10 * scale * old[label]))),
            lost_labels=tuple(
                sorted(label for label in old if scale * old[label] >= max(3, 4 * new[label] + 2))
            ),
            surprise_before=fmean(bits[0]) if bits[0] else None,
            surprise_after=fmean(bits[1]) if bits[1] else None,
        )

"""Sets the latest song against a fixed reference, so that slow change adds up until it is heard of."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, get_args

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats
from echoic.config.change import DriftSettings
from echoic.detectors.regime.observations import (
    BACKGROUND,
    LEVEL,
    PITCH_SHIFT,
    PITCH_VARIABILITY,
    ROOM,
    SOUND_VARIABILITY,
    TEMPO,
    TIMING_VARIABILITY,
    TRANSITIONS,
    Finding,
    Observation,
    RegimeChange,
)
from echoic.detectors.regime.runs import COUNT, Key, Runs, means, rank_statistic
from echoic.detectors.regime.snapshot import FORMAT, LARGEST, as_names, from_names, nested, part, placeholder
from echoic.detectors.regime.song.yardsticks import FirstMeans
from echoic.events import NOISE, Moved, Reference

WINDOW, STRIDE = 80, 8
"""Runs that are compared, which is some 4,000 syllables, and how many pass between comparisons."""
FEWEST_RUNS, FEWEST_SOUNDS = 8, 30
THRESHOLD = 4.0
ONE_LABEL = 2.0
"""One syllable's pitch wanders more than the song's, and must move this many times as far."""
NOISIER_DB = 4.0
GREATEST_STEP = 0.15
"""Of pitch or timing between renditions. More is a mishearing."""
VARIABILITIES = (PITCH_VARIABILITY, TIMING_VARIABILITY, SOUND_VARIABILITY)
MEAN = "mean"


def renamed(path: tuple[str, ...], names: Mapping[str, str]) -> tuple[str, ...]:
    """A saved key. It begins with a signal, and ends with a label only for transitions."""
    end = len(path) - (path[:1] != (TRANSITIONS,))
    return tuple(names.get(step, step) if 0 < place < end else step for place, step in enumerate(path))


class Anchor(NamedTuple):
    """A measure in each run of the reference, or of the window in which it was last reported."""

    sums: Floats
    counts: Floats
    origin: float
    """Its mean in the reference."""


class Move(NamedTuple):
    key: Key
    size: float
    """From the anchor, in smallest changes."""
    mean: float


class DriftWatch:
    def __init__(self, settings: DriftSettings) -> None:
        self._smallest = {
            PITCH_SHIFT: settings.pitch_shift,
            TEMPO: math.log1p(settings.tempo),
            TRANSITIONS: settings.transitions,
            ROOM: NOISIER_DB,
        } | dict.fromkeys(VARIABILITIES, math.log1p(settings.variability))
        self._intervals = FirstMeans(1)
        self._anchors: dict[Key, Anchor] = {}
        self._reference: Reference = "start"
        self._latest: dict[tuple[str, ...], Any] = {}
        """Each measure's last value in this bout."""
        self._last_time = 0.0
        self._begin_window(absorbing=False)

    def _begin_window(self, *, absorbing: bool) -> None:
        self._runs, self._absorbing, self._closed = Runs(WINDOW), absorbing, 0
        self._firsts: deque[Observation] = deque(maxlen=WINDOW + 1)

    def absorb(self) -> None:
        """A sudden change was reported, so what it moved is not to be reported again."""
        self._begin_window(absorbing=True)

    def mark(self, reference: Reference) -> None:
        """The latest song becomes the reference. If there is too little, the coming song does."""
        self._anchors = {}
        self._anchor_new()
        self._reference = reference if self._anchors or reference == "marked" else "start"
        self._begin_window(absorbing=False)

    def update(self, sound: Observation, *, reports: bool) -> RegimeChange | None:
        if ended := self._runs.is_full(sound):
            self._runs.close()
        if ended or not self._firsts:
            self._firsts.append(sound)
        self._measure(sound)
        self._closed += ended
        is_due = ended and reports and self._runs.filled == WINDOW and not self._closed % STRIDE
        return self._compare() if is_due else None

    def _measure(self, sound: Observation) -> None:
        add, label, previous, values = self._runs.add, sound.label, sound.previous, sound.values
        interval, self._last_time = sound.time - self._last_time, sound.time
        if previous is None:
            self._latest.clear()
        if label == NOISE:
            return
        if previous is not None and previous != NOISE:
            add((TRANSITIONS, previous), label)
            pace = -math.log(max(interval, 1e-6))
            if (usual := self._intervals.settled((previous, label), pace)) is not None:
                add((TEMPO,), MEAN, min(max(pace - usual.item(), -0.5), 0.5))
            self._step((TIMING_VARIABILITY, previous, label), pace)
        if (shift := values.get(PITCH_SHIFT)) is not None:
            add((PITCH_SHIFT,), MEAN, shift)
            add((PITCH_SHIFT, label), MEAN, shift)
            self._step((PITCH_VARIABILITY, label), shift)
        if sound.vector is not None:
            last, self._latest[label,] = self._latest.get((label,)), sound.vector
            if last is not None:
                step = sound.vector - last
                add((SOUND_VARIABILITY,), MEAN, math.sqrt(step @ step / len(step)))
        if BACKGROUND in values and LEVEL in values:
            add((ROOM,), MEAN, values[LEVEL] - values[BACKGROUND])

    def _step(self, key: tuple[str, ...], value: float) -> None:
        last, self._latest[key] = self._latest.get(key), value
        if last is not None:
            self._runs.add(key[:1], MEAN, min(abs(value - last), GREATEST_STEP))

    def _compare(self) -> RegimeChange | None:
        self._anchor_new()
        moves = sorted(self._moves(), key=lambda move: -abs(move.size))
        if self._absorbing:
            self._absorbing = False
            self._reanchor(moves)
            return None
        if any(move.key[0][0] == ROOM and abs(move.size) >= 1 for move in moves):
            # Noise makes every measure less steady.
            self._reanchor([move for move in moves if move.key[0][0] in (ROOM, *VARIABILITIES)])
            return None
        for move in moves:
            if abs(move.size) >= 1 and (change := self._change(move)):
                self._reanchor([other for other in moves if other.key[0][0] == change.signal])
                return change
        return None

    def _moves(self) -> Iterator[Move]:
        """Those of at least half the smallest change."""
        for key, anchor in self._anchors.items():
            (signal, *labels), (sums, counts) = key[0], self._runs.of(key)
            if self._smallest[signal] and _is_enough(counts):
                old, new = anchor.sums.sum() / anchor.counts.sum(), sums.sum() / counts.sum()
                size = _distance(new, old, signal) / self._smallest[signal]
                size /= ONE_LABEL if signal == PITCH_SHIFT and labels else 1
                if abs(size) >= 0.5:
                    yield Move(key, float(size), float(new))

    def _change(self, move: Move) -> RegimeChange | None:
        anchor, ((signal, *labels), outcome) = self._anchors[move.key], move.key
        statistic = rank_statistic(means(anchor.sums, anchor.counts), means(*self._runs.of(move.key)))
        if statistic * math.copysign(1, move.size) < THRESHOLD:
            return None
        before, after = anchor.origin, move.mean
        if signal == TEMPO:
            before, after = 1.0, math.exp(after - before)
        elif signal == PITCH_SHIFT:
            before, after = 0.0, after - before
        moved: tuple[Moved, ...] = ()
        if labels:
            previous, label = (labels[0], outcome) if signal == TRANSITIONS else (None, labels[0])
            moved = (Moved(previous, label, before, after),)
        finding = Finding(0, "up" if after > before else "down", abs(statistic), THRESHOLD)
        return RegimeChange(self._firsts[0], signal, finding, before, after, moved, self._reference)

    def _anchor_new(self) -> None:
        anchored = {subject: anchor.counts for (subject, _), anchor in self._anchors.items()}
        for key in self._runs.columns:
            if key[1] == COUNT or key in self._anchors:
                continue
            sums, counts = self._runs.of(key)
            if key[0] in anchored:  # A way that the reference never took, from a label that it had.
                self._anchors[key] = Anchor(np.zeros(WINDOW), anchored[key[0]], 0.0)
            elif _is_enough(counts):
                self._anchors[key] = Anchor(sums, counts, float(sums.sum() / counts.sum()))

    def _reanchor(self, moves: list[Move]) -> None:
        for move in moves:
            self._anchors[move.key] = Anchor(*self._runs.of(move.key), self._anchors[move.key].origin)

    def state(self) -> dict[str, Any]:
        runs, anchors = self._runs, self._anchors.values()
        return nested(intervals=self._intervals.state()) | {
            "format": FORMAT,
            "reference": self._reference,
            "absorbing": int(self._absorbing),
            "anchored": as_names((*subject, what) for subject, what in self._anchors),
            "anchors": np.reshape([np.hstack(anchor) for anchor in anchors], (-1, 2 * WINDOW + 1)),
            "keys": as_names((*subject, what) for subject, what in runs.columns),
            "runs": runs.table[WINDOW - runs.filled :, : len(runs.columns)].copy(),
            "times": np.array([first.time for first in self._firsts]),
        }

    def restore(self, state: Mapping[str, Any], shift: float) -> None:
        saved = SavedArrays(state, "detector's", FORMAT)
        self._intervals.restore(part(state, "intervals"))
        named = [name for name in get_args(Reference) if [name] == saved.texts("reference", ())]
        anchored, keys = (
            [(name[:-1], name[-1]) for name in from_names(saved, of)] for of in ("anchored", "keys")
        )
        anchors = saved.floats("anchors", (len(anchored), 2 * WINDOW + 1), -LARGEST, LARGEST)
        saved.require(
            bool(named)
            and all(subject and subject[0] in self._smallest for subject, _ in anchored + keys)
            and all(_is_enough(row[WINDOW:-1]) for row in anchors)
            and all((subject, COUNT) in keys[: place + 1] for place, (subject, _) in enumerate(keys)),
            "its reference is not whole",
        )
        self._reference = named[0]
        self._anchors = {
            key: Anchor(row[:WINDOW], row[WINDOW:-1], float(row[-1]))
            for key, row in zip(anchored, anchors, strict=True)
        }
        self._begin_window(absorbing=bool(saved.integers("absorbing", (), 0, 1)))
        for row in saved.floats("runs", (None, len(keys)), -1e30, 1e30)[-WINDOW:].tolist():
            self._runs.open.update(zip(keys, row, strict=True))
            self._runs.close()
        self._firsts.extend(map(placeholder, (saved.floats("times", (None,), -1e12, 1e12) + shift).tolist()))


def _is_enough(counts: Floats) -> bool:
    return bool(np.count_nonzero(counts) >= FEWEST_RUNS and counts.sum() >= FEWEST_SOUNDS)


def _distance(new: float, old: float, signal: str) -> float:
    """Variability grows by factors, and the rest by differences. A thousandth is as steady as can be told."""
    return math.log((abs(new) + 1e-3) / (abs(old) + 1e-3)) if signal in VARIABILITIES else new - old

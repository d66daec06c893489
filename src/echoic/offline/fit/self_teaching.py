"""Finds the nearest singer's syllables in a room where no level parts them from the rest.

A first ear learns to find any made-up sound against the room as it is without the singer. What it then finds
in the song is sorted into types, which teach the next ear, which finds their fainter renditions; and so on.
The constants were chosen on three Bengalese finches in simulated aviaries.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Records, Samples
from echoic.config.settings import Settings
from echoic.events import NOISE
from echoic.models.ear.network import NAMES, WIDTH, Network
from echoic.models.hmm.naming import unused_name
from echoic.offline.fit.corpus import UNLABELLED, Corpus, Recording
from echoic.offline.fit.lesson import Lesson, lesson_of
from echoic.offline.fit.material import Excerpt
from echoic.offline.fit.mixing import Mixer, faded, fill_bands, gain
from echoic.offline.fit.states import find_states
from echoic.offline.fit.strangers import Strangers
from echoic.offline.fit.teaching import descend, rows_of, spans_in, teach
from echoic.offline.fit.track import ANY_NAME, Scale, fill_targets
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.filter_bank import filter_bank
from echoic.stream.segment.birdsong.syllable import SyllableDescriber
from echoic.stream.segment.sounds import Sound

FIRST_STEPS, ROUND_STEPS, ROUNDS = 600, 400, 4
ROW_DOUBT, GAP_DOUBT, ROOM_DOUBT = 0.05, 0.3, 0.02
FAINTEST_DB, LENGTH_WINDOWS = -30.0, (4, 14)
"""Of the made-up sounds. The gate joins syllables in an echo, so its own lengths say little."""
ALIKE = 3.5
"""In standard deviations. The room widens every type, so types lie closer than in a sound box."""
TOUCHING_HOPS, FEWEST_PAIRS, ALWAYS = 1.5, 10, 0.7
"""Two types that touch, and seldom come apart, are the notes of one syllable."""


class _AnySound(Mixer):
    def __init__(self, lesson: Lesson, rng: np.random.Generator) -> None:
        super().__init__(scale := lesson.scale)
        song, silence = lesson.song, np.zeros(2 * self._longest, np.float32)
        shortest, longest = np.log(LENGTH_WINDOWS)
        lengths = (scale.window * np.exp(rng.uniform(shortest, longest, len(song.marks)))).astype(int)
        loud = [
            faded(song.samples[first : min(last, first + length)], scale.window // 4)
            for (first, last, name, _), length in zip(song.marks, lengths, strict=True)
            if name >= 0
        ]
        strangers = Strangers(loud, scale.band, scale.rate, rng)
        self._track = self._strange_song(
            [strangers.any() for _ in range(1200)], ANY_NAME, FAINTEST_DB, silence, rng
        )
        self._echo, self._room = self._echo_of(self._track.samples, rng), self._long_enough(lesson.room)
        self._bank = filter_bank(*scale)

    def _piece(self, rng: np.random.Generator, bands: Samples, targets: Records) -> None:
        mix, marks = self._cut(self._room, rng) * gain(rng.uniform(-3, 3)), self._track.marks[:0]
        part = slice(start := int(rng.integers(len(self._echo) - self._longest)), start + self._longest)
        if rng.random() < 0.75:
            mix += self._track.samples[part] + gain(rng.uniform(-14, -5)) * self._echo[part]
            marks = self._track.marks
        fill_bands(mix, self._bank, self._window, self._scale.hop, np.ones(WIDTH, np.float32), bands)
        fill_targets(marks, start + self._window / 2, self._scale.hop, targets)
        targets["doubt"][targets["part"] == 0] = ROOM_DOUBT


def teach_itself(
    excerpts: Sequence[Excerpt],
    room: Samples,
    loud: Lesson,
    settings: Settings,
    progress: Callable[[float], None],
) -> tuple[Lesson, Network] | None:
    """The last lesson, and a network to start it from. `loud` has the sounds that are surely the singer's."""
    rng, scale, effort = np.random.default_rng(settings.seed), loud.scale, settings.fit.effort

    def advance(rounds: int) -> Callable[[float], None]:
        return lambda share: progress((rounds + share) / ROUNDS)

    network = Network.random(1, rng)
    network.head_biases[NAMES] = 20  # It is taught no names, and must take nothing for a stranger.
    for _ in descend(network, _AnySound(loud, rng), round(effort * FIRST_STEPS), rng, advance(0)):
        pass
    ear = Ear(network, ["song"], loud.power, 2 * scale.window_s, 0.0)
    for done in range(1, ROUNDS + 1):
        found = _joined(
            [_rows_in(excerpt.samples, ear, settings, scale) for excerpt in excerpts],
            TOUCHING_HOPS * scale.hop / scale.rate,
        )
        typed = _typed(
            [Excerpt(excerpt.samples, rows) for excerpt, rows in zip(excerpts, found, strict=True) if rows],
            scale,
            settings,
        )
        if all(row.label == NOISE for excerpt in typed for row in excerpt.rows):
            return None
        if done < ROUNDS:
            filled = [_with_known_gaps(excerpt, room, scale, rng) for excerpt in typed]
            lesson = lesson_of(filled, room, scale, ROW_DOUBT, GAP_DOUBT, holds_out=False)
            ear = teach(lesson, round(effort * ROUND_STEPS), settings, advance(done), ear.network)[0]
    return lesson_of(typed, room, scale, ROW_DOUBT, GAP_DOUBT), ear.network


def _with_known_gaps(excerpt: Excerpt, room: Samples, scale: Scale, rng: np.random.Generator) -> Excerpt:
    """A gap that could hide a faint syllable is filled with the room, so it can be taught as background."""
    samples, rows, window = excerpt.samples.copy(), excerpt.rows, scale.window
    ends = [0, *(round(row.end * scale.rate) for row in rows)]
    for end, onset in zip(
        ends, [*(round(row.onset * scale.rate) for row in rows), len(samples)], strict=True
    ):
        gap = samples[
            end + rng.integers(window, 3 * window) : max(0, onset - rng.integers(window // 2, 2 * window))
        ]
        if len(gap) > 2 * window:
            other = room.take(rng.integers(len(room)) + np.arange(len(gap)), mode="wrap")
            share = faded(np.ones_like(gap), window // 2)
            gap[:] = np.sqrt(1 - share) * gap + np.sqrt(share) * other
    return Excerpt(samples, rows)


def _rows_in(samples: Samples, ear: Ear, settings: Settings, scale: Scale) -> list[Row]:
    return rows_of(spans_in(samples, ear, settings, scale.rate, eager=True), scale.rate)


def _joined(found: Sequence[list[Row]], touching: float) -> list[list[Row]]:
    gaps = defaultdict(list)
    for rows in found:
        for first, second in pairwise(rows):
            gaps[first.label, second.label].append(second.onset - first.end)
    counts = Counter(row.label for rows in found for row in rows)
    notes = {
        (first, second)
        for (first, second), own in gaps.items()
        if first != second
        and len(own) >= max(FEWEST_PAIRS, ALWAYS * counts[first], ALWAYS * counts[second])
        and np.median(own) < touching
    }
    joined: list[list[Row]] = [[] for _ in found]
    for rows, kept in zip(found, joined, strict=True):
        for place, row in enumerate(rows):
            before = rows[place - 1] if place else None
            if (
                before
                and kept[-1] is before
                and (before.label, row.label) in notes
                and row.onset - before.end < 4 * touching
            ):
                kept[-1] = before._replace(offset=row.offset)
            else:
                kept.append(row)
    return joined


def _typed(excerpts: Sequence[Excerpt], scale: Scale, settings: Settings) -> list[Excerpt]:
    rate, recordings = scale.rate, []
    describer = SyllableDescriber(settings.birdsong, rate)
    for samples, rows in excerpts:
        sounds = [
            Sound(
                row.onset,
                row.end,
                row.end,
                None,
                *describer.describe(samples[round(row.onset * rate) : round(row.end * rate)]),
            )
            for row in rows
        ]
        recordings.append(
            Recording(Path(), sounds, [UNLABELLED] * len(sounds), [], len(samples) / rate, rate)
        )
    if not recordings:
        return []
    states = find_states(
        Corpus.of(recordings, settings.sequence.bout_gap), settings.seed, (), lambda _: None, ALIKE
    )
    names = list(states.names)
    for state, name in enumerate(names):  # In a room, the faint types are as diffuse as noise is.
        names[state] = unused_name(names) if name == NOISE else name
    labels = ([*names, NOISE][state] for state in states.of_sounds)
    return [
        Excerpt(samples, [row._replace(label=next(labels)) for row in rows]) for samples, rows in excerpts
    ]

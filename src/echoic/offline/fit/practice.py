"""Makes harder examples from a singer's song: in other rooms, beside others, changed, and out of order.

The shares and ranges were chosen on three Bengalese finches and a zebra finch, in simulated aviaries.
"""

from typing import NamedTuple

import numpy as np

from echoic.compiled import Integers, Records, Samples
from echoic.models.ear.network import WIDTH
from echoic.offline.fit.lesson import Lesson
from echoic.offline.fit.mixing import Mixer, faded, fill_bands, gain
from echoic.offline.fit.strangers import Strangers, wobble
from echoic.offline.fit.track import MARK, Track, fill_targets, shifted
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.filter_bank import filter_bank

PITCH, TEMPO, GAIN_DB, TILT_DB = 0.1, 0.18, 18.0, 3.0
"""The most by which the singer is changed; the first two in natural logarithms."""
AS_SUNG, REORDERED, STRANGE, ABSENT = range(4)
SHARES = (0.58, 0.22, 0.08, 0.12)
"""Of pieces with the song as sung, out of order among strange sounds, with strangers alone, and with none."""
CHANGED_SHARE, HARD_SHARE = 0.7, 0.65
ECHO_DB, ROOM_DB, NOISE_DB, KNOCK_DB, NEIGHBOUR_DB = (-18, -4), (-22, -8), (-50, -18), (-30, 6), (-30, -14)
MOST_STRANGERS = 2500


class _Voice(NamedTuple):
    track: Track
    echo: Samples
    onsets: Integers


class Practice(Mixer):
    def __init__(self, lesson: Lesson, steps: int, rng: np.random.Generator) -> None:
        super().__init__(scale := lesson.scale)
        song = lesson.song._replace(samples=np.pad(lesson.song.samples, (0, self._longest), "wrap"))
        self._limit, self._stranger = max(lesson.held_from, self._longest), len(lesson.names)
        taught = Track(song.samples[: lesson.held_from], song.marks[song.marks["last"] <= lesson.held_from])
        own = taught.marks[taught.marks["name"] >= 0]
        strangers = Strangers(
            [song.samples[first:last] for first, last, *_ in own], scale.band, scale.rate, rng
        )
        strange = [strangers.any() for _ in range(min(MOST_STRANGERS, steps + 50))]
        self._quiet = self._gaps_of(taught)
        tracks = (
            song,
            self._reordered(taught, own, strange, rng),
            self._strange_song(strange, self._stranger, -12, self._quiet, rng),
        )
        self._voices = [
            _Voice(track, self._echo_of(track.samples, rng), track.marks["first"][track.marks["name"] >= 0])
            for track in tracks
        ]
        noises = (strangers.coloured(rng.normal(size=self._longest), rng.uniform(1, 6)) for _ in range(24))
        self._noise = np.concatenate([self._at_0_db(noise.astype(np.float32)) for noise in noises])
        knocks = [strangers.knock() for _ in range(150)]
        spaced = np.concatenate(
            [np.pad(knock, (0, int(rng.integers(self._longest // 2)))) for knock in knocks]
        )
        self._knocks = spaced * gain(-self._level_db(np.concatenate(knocks)))
        self._room = self._long_enough(lesson.room) if len(lesson.room) else None
        self._room_db = 0.0 if self._room is None else self._level_db(self._room)
        # A bank that listens lower hears the singer higher.
        self._banks = [
            filter_bank(Band(*(edge / shift for edge in scale.band)), scale.window_s, scale.rate)
            for shift in np.exp(np.linspace(-PITCH, PITCH, 21))
        ]

    def release(self) -> None:
        """Use the song that was held out, too."""
        self._limit = len(self._voices[AS_SUNG].echo)

    def _piece(self, rng: np.random.Generator, bands: Samples, targets: Records) -> None:
        kind = int(rng.choice(len(SHARES), p=SHARES))
        is_changed, is_hard = rng.random(2) < (CHANGED_SHARE, HARD_SHARE)
        hop = self._scale.hop * np.exp(rng.uniform(-TEMPO, TEMPO) * is_changed)
        bank = self._banks[rng.integers(len(self._banks)) if is_changed else len(self._banks) // 2]
        gain_db = rng.triangular(-GAIN_DB, 0, GAIN_DB)
        if kind == ABSENT:
            mix, marks, start = self._cut(self._quiet, rng).copy(), np.zeros(0, MARK), 0
        else:
            track, echo, onsets = self._voices[kind]
            limit = self._limit if kind == AS_SUNG else len(echo)
            anchor = int(onsets[rng.integers(max(1, int(np.searchsorted(onsets, limit))))])
            start = min(max(int(anchor - rng.uniform(0, 0.9) * self._longest), 0), limit - self._longest)
            mix, marks = track.samples[start : start + self._longest].copy(), track.marks
            if is_hard and rng.random() < 0.7:
                mix += gain(rng.uniform(*ECHO_DB)) * echo[start : start + self._longest]
        if self._room is not None and (kind == ABSENT or is_hard) and rng.random() < 0.8:
            room_db = rng.uniform(*ROOM_DB) - self._room_db
            if rng.random() < 0.5:  # The room at about its own level, wherever that puts the singer.
                gain_db = rng.uniform(-5, 5) - room_db
            mix += gain(room_db) * self._cut(self._room, rng)
        if is_hard:
            self._disturb(mix, rng)
        tilt_db = rng.uniform(0, TILT_DB) * wobble(rng, np.linspace(0, 1, WIDTH), 4)
        fill_bands(mix, bank, self._window, hop, (10 ** ((gain_db + tilt_db) / 10)).astype(np.float32), bands)
        fill_targets(marks, start + self._window / 2, hop, targets)

    def _disturb(self, mix: Samples, rng: np.random.Generator) -> None:
        if rng.random() < 0.6:
            mix += gain(rng.uniform(*NOISE_DB)) * self._cut(self._noise, rng)
        if rng.random() < 0.2:
            mix += gain(rng.uniform(*KNOCK_DB)) * self._cut(self._knocks, rng)
        if rng.random() < 0.4:
            track, echo, _ = self._voices[STRANGE]
            part = slice(start := rng.integers(len(echo) - self._longest), start + self._longest)
            mix += gain(rng.uniform(*NEIGHBOUR_DB)) * (
                track.samples[part] + gain(rng.uniform(-5, 4)) * echo[part]
            )

    def _gaps_of(self, song: Track) -> Samples:
        """The background between the marks, away from their echoes if there is enough of it."""
        edges = list(zip([0, *song.marks["last"]], [*song.marks["first"], len(song.samples)], strict=True))
        for margin in (30 * self._window, 4 * self._window, self._window):
            spans = ((first + margin, last - self._window) for first, last in edges)
            gaps = [
                faded(song.samples[first:last], 8) for first, last in spans if last - first > self._window
            ]
            if sum(map(len, gaps)) > self._longest:
                break
        return self._long_enough(np.concatenate([np.zeros(1, np.float32), *gaps]))

    def _reordered(
        self, song: Track, own: Records, strange: list[Samples], rng: np.random.Generator
    ) -> Track:
        """Runs of the song in a new order, so that no syllable is named by its place alone."""
        parts, lead = list[Track](), self._window // 4
        gaps = np.clip(np.append(own["first"][1:], len(song.samples)) - own["last"], lead, 12 * self._window)
        levels = [np.std(np.diff(song.samples[first:last])) for first, last, *_ in own]
        weights = np.bincount(own["name"])[own["name"]] ** -0.5  # Rare types get more than their share.
        for first in rng.choice(len(own), len(strange) // 2, p=weights / weights.sum()):
            last = min(first + rng.geometric(0.4), len(own)) - 1
            last = last if own["last"][last] - own["first"][first] < self._longest else first
            start, end = max(0, own["first"][first] - lead), own["last"][last] + gaps[last] - lead
            samples = faded(song.samples[start:end], lead // 2)
            inside = shifted(song.marks[slice(*np.searchsorted(song.marks["first"], (start, end)))], -start)
            inside["last"] = np.minimum(inside["last"], len(samples))
            parts.append(Track(samples, inside))
            for _ in range(rng.choice(3, p=(0.3, 0.55, 0.15))):
                sound = strange[rng.integers(len(strange))]
                sound = sound * np.float32(levels[rng.integers(len(own))] / np.std(np.diff(sound)))
                parts.append(
                    self._placed(sound, gaps[rng.integers(len(own))] + lead, self._stranger, self._quiet, rng)
                )
        return Track.joined([*parts, Track(self._quiet[: self._longest + 1], np.zeros(0, MARK))])

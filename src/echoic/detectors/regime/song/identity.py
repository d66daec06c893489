"""Knows one bird's syllables, and notices when what is sung is not they."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from itertools import compress
from statistics import fmean
from typing import NamedTuple

import numpy as np

from echoic.detectors.regime.observations import LEVEL, SINGER, TILT, Finding, Observation, RegimeChange
from echoic.detectors.regime.room import REMEMBERED, Levels, in_room, levels
from echoic.detectors.regime.song.exemplars import MOST, Exemplars, distances, vectors_of
from echoic.detectors.regime.stretch import LONGEST, Stretch
from echoic.events import NOISE, ChangeCause

STRANGE, UNFAMILIAR = 1.6, 3.0
"""Times the usual distance: beyond one a sound speaks for another singer, beyond the other it is noise."""
ENOUGH, EAR_ENOUGH, TOLL, DOUBT = 13.0, 10.0, 0.3, 4.0
OWN_SCORE, STRANGER_SCORE = -2.0, 0.6
ALIKE, FEWEST_KINDS, FEWEST_ECHOES = 3.0, 3, 2
FAINT_DB, FAINT_SOUND_DB = 10.0, 8.0
"""So much fainter than the bird is a neighbour: for song, and for one strange sound."""
FAINTISH_DB, FAINTISH_SOUNDS, AMONG_NEIGHBOURS_DB = 5.0, 150, 2.0
"""Song a little fainter must go on alone. If the bird comes back, it has neighbours, and less will do."""
REVIEW = 64
USUAL_MEMORY, LEAST_USUAL = 2000, 1.1
COLOURED, LEAST_TILT = 1.3, 1.5


class Upheaval(NamedTuple):
    change: RegimeChange
    sounds: list[Observation]
    """Those since it began, as they were heard."""


class Identity:
    """With an ear, the ear says which sounds are the bird's. Without, their distance from its first does."""

    def __init__(self, sounds: Sequence[Observation], *, has_ear: bool) -> None:
        heard = [sound for sound in sounds if sound.vector is not None]
        self._has_ear, self.exemplars = has_ear, Exemplars(heard)
        own = self.exemplars.own_distances() if heard else [1.0]
        self._distances = deque(own, maxlen=USUAL_MEMORY)
        self._familiar = deque(self.exemplars.sounds, maxlen=REMEMBERED)
        self._recent: deque[tuple[Observation, str]] = deque(maxlen=LONGEST)
        self._waiting: list[tuple[Observation, float]] = []
        self._review()
        earlier = [OWN_SCORE] * REMEMBERED if has_ear else map(self._score, own)
        self.stretch = Stretch(EAR_ENOUGH, earlier) if has_ear else Stretch(ENOUGH, earlier, TOLL)
        self._finding: Finding | None = None
        self.has_neighbours = self._heard_faint = False

    @property
    def is_in_doubt(self) -> bool:
        return self.stretch.total >= DOUBT

    def label(self, sound: Observation) -> str | None:
        """`NOISE` for a sound that is not the bird's, and None if it is also faint, as a neighbour's is."""
        assert sound.vector is not None
        distance, label = self.exemplars.nearest(sound.vector) if self.exemplars.sounds else (math.inf, NOISE)
        score = self._score(distance)
        if self._has_ear:  # The ear's strangers may be the bird's own, misheard.
            label, score = (
                (sound.label, OWN_SCORE) if sound.is_own else (NOISE, min(score + STRANGER_SCORE, 1.0))
            )
        elif distance > UNFAMILIAR * self._usual:
            label = NOISE
        self._finding = self.stretch.update(0, score)
        self._recent.append((sound, label))
        if label != NOISE:
            self._waiting.append((sound._replace(label=label) if label != sound.label else sound, distance))
        if len(self._waiting) >= REVIEW and not self.stretch.length:
            self.has_neighbours |= self._heard_faint
            self._review()
        is_faint = self._levels and sound.values.get(LEVEL, 0.0) < self._levels.song - FAINT_SOUND_DB
        return None if label == NOISE and is_faint else label

    def adapt(self, since: float) -> None:
        """The room changed at that time, and the bird must be known in this one too."""
        later = [
            sound._replace(label=label)
            for sound, label in self._recent
            if sound.time >= since and label != NOISE
        ]
        self.exemplars = Exemplars(self.exemplars.sounds[: MOST // 2] + later)
        self._familiar = deque(later, REMEMBERED)
        self._levels = levels(later)
        self.stretch.clear()

    def is_at_home(self, sounds: Sequence[Observation]) -> bool:
        """Whether these were heard in the room that it knows."""
        return not (self._levels and (new := levels(sounds)) and new.is_another_room(self._levels))

    def _score(self, distance: float) -> float:
        return min(max(math.log(distance / (STRANGE * self._usual) + 1e-9), -1.0), 1.0)

    def _review(self) -> None:
        """Learn from the latest familiar sounds, now that no other singer can be among them."""
        sounds = [sound for sound, _ in self._waiting]
        self._distances.extend(distance for _, distance in self._waiting if distance < math.inf)
        self._familiar.extend(sounds)
        self.exemplars.add(sounds)
        self._usual, self._waiting = max(float(np.median(self._distances)), LEAST_USUAL), []
        self._levels = levels(self._familiar)

    def upheaval(self) -> Upheaval | None:
        """Call it after `label`. If the latest stretch is another song, or the same in another room."""
        if not self._finding:
            return None
        recent, length = list(self._recent), self.stretch.length
        sounds = [sound for sound, _ in recent[-length:]]
        old, new = self._levels, levels(sounds)
        if old and new and self._may_be_neighbour(old, new):
            return None
        if not _is_song(list(compress(sounds, self.stretch.scores > 0)), needs_motif=not self._has_ear):
            if length > REVIEW:
                self.stretch.clear()
            return None
        before, after = (
            sum(label == NOISE for _, label in side) / max(1, len(side))
            for side in (recent[:-length], recent[-length:])
        )
        cause: ChangeCause | None = "stranger" if self._has_ear else None
        change = RegimeChange(sounds[0], SINGER, self._finding, before, after, cause=cause)
        self.stretch.clear()
        self._waiting.clear()
        if old and new and new.is_another_room(old):
            change = in_room(change, "background", old.background, new.background)
        elif self.exemplars.sounds and self._is_only_coloured(sounds):
            tilts = [
                fmean(sound.values.get(TILT, 0.0) for sound in side)
                for side in (self._familiar or sounds, sounds)
            ]
            change = in_room(change, "microphone", 0.0, tilts[1] - tilts[0])
        return Upheaval(change, sounds)

    def _may_be_neighbour(self, old: Levels, new: Levels) -> bool:
        fainter = new.fainter_than(old)
        if fainter >= FAINT_DB or (
            self.has_neighbours and fainter >= 0 and old.song - new.song >= AMONG_NEIGHBOURS_DB
        ):
            self._heard_faint = True
            self.stretch.clear()
            return True
        if fainter >= FAINTISH_DB and self.stretch.length < FAINTISH_SOUNDS:
            self._heard_faint = True
            self.stretch.hold()
            return True
        return False

    def _is_only_coloured(self, sounds: Sequence[Observation]) -> bool:
        """Whether one offset, as a filter gives, makes all of the sounds familiar again."""
        vectors, known = vectors_of(sounds), self.exemplars.vectors
        offset = vectors.mean(axis=0) - known.mean(axis=0)
        for _ in range(3):
            offset[0] = 0  # No filter changes a duration.
            apart = distances(vectors - offset, known)
            offset = (vectors - known[apart.argmin(axis=1)]).mean(axis=0)
        kinds = Counter(self.exemplars.sounds[place].label for place in apart.argmin(axis=1))
        is_filter = len(kinds) >= FEWEST_KINDS and abs(offset[1]) >= LEAST_TILT
        return is_filter and bool(np.median(apart.min(axis=1)) < COLOURED * self._usual)


def _is_song(sounds: Sequence[Observation], *, needs_motif: bool) -> bool:
    """Calls are of a kind or two, and cage noise repeats no sequence."""
    vectors = vectors_of(sounds)
    alike = distances(vectors, vectors) < ALIKE
    kinds = int((~np.tril(alike, -1).any(axis=1)).sum())
    moves_on = ~np.diagonal(alike, 1)
    echoes = (np.tril(alike[:-1, :-1] & alike[1:, 1:], -2).any(axis=1) & moves_on).sum()
    return kinds >= FEWEST_KINDS and (echoes >= FEWEST_ECHOES or not needs_motif)

"""The detector for birdsong: who sings, how, and how much."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from echoic.checks import SavedArrays
from echoic.config.change import ChangeSettings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.observations import ROOM, SINGER, Observation, RegimeChange
from echoic.detectors.regime.snapshot import FORMAT, nested, part
from echoic.detectors.regime.song.amount import AmountWatch
from echoic.detectors.regime.song.gate import SongGate
from echoic.detectors.regime.song.identity import DOUBT, Upheaval
from echoic.detectors.regime.song.singer import Singer
from echoic.detectors.regime.stretch import LONGEST, Stretch

CAUTION = 16
"""A bird has odd bouts that its last few thousand syllables do not foretell, so the budget is stretched."""
GUEST_SHARE = 0.6
"""An ear passes over many of another bird's syllables."""
RETURN_ENOUGH, STRANGER_SCORE = 20.0, -4.0
"""The bird is back once its own sounds, which score 1 each, have run up to so much."""


class Song(NamedTuple):
    """What makes a stream birdsong."""

    song_gap: float
    fitted: Sequence[Observation] = ()
    """A fitted model's song, ending before time 0."""
    has_ear: bool = False


class SongDetector:
    """While another bird sings, a fitted model's own is kept aside, to be known again."""

    def __init__(self, settings: ChangeSettings, song: Song) -> None:
        self._settings, self._song = settings, song
        self._fitted = Singer(settings, has_ear=song.has_ear)
        if song.fitted:
            gate = SongGate(song.song_gap)
            self._fitted.prime([passed for sound in song.fitted for passed in gate.passed(sound)])
        self.reset()

    def reset(self) -> None:
        self._gate, self._has_watched = SongGate(self._song.song_gap), False
        self._begin()

    def _begin(self) -> None:
        self.amount = AmountWatch(self._settings.amount)
        self._bird = self._singer = deepcopy(self._fitted)
        self._return = Stretch(RETURN_ENOUGH)
        self._recent: deque[Observation] = deque(maxlen=LONGEST)
        self._reported, self._since_room = -math.inf, LONGEST

    @property
    def warming_up(self) -> bool:
        return self._singer.warming_up

    @property
    def tests(self) -> list[MannWhitney]:
        return self._singer.pooled.tests

    def mark_reference(self) -> None:
        self._singer.drift.mark("marked")

    def passed(self, sound: Observation) -> list[Observation]:
        """What there is to watch, now that this sound has been heard."""
        had_song, sounds = self._gate.has_had_song, self._gate.passed(sound)
        if self._gate.has_had_song and not had_song and self._has_watched:  # So far it was calls.
            self._begin()
        self._has_watched |= bool(sounds)
        return sounds

    def update(self, sound: Observation, budget: float) -> RegimeChange | None:
        """Take a sound that has `passed`."""
        singer = self._singer
        change = singer.update(sound, CAUTION * budget)
        if singer.is_familiar:
            self.amount.count(sound)
        if sound.vector is not None and self._settings.singer:
            if singer is not self._bird and (back := self._has_returned(sound)):
                change = back
            elif singer.identity and self._return.total < DOUBT and (upheaval := singer.identity.upheaval()):
                change = self._begin_anew(upheaval) or change
        self._reported = sound.time if change else self._reported
        self._since_room = 0 if change and change.signal == ROOM else self._since_room + 1
        return change

    def _replace_singer(self) -> None:
        if self._singer is self._bird:
            self._return = Stretch(RETURN_ENOUGH, [STRANGER_SCORE] * LONGEST)
        self._singer = Singer(self._settings, heard_share=GUEST_SHARE if self._song.has_ear else 1.0)
        self._bird = self._bird if self._song.has_ear else self._singer

    def _begin_anew(self, upheaval: Upheaval) -> RegimeChange | None:
        change = upheaval.change
        self._replace_singer()
        for sound in upheaval.sounds:
            self._singer.update(sound, None)
        # Another signal may have been quicker to tell of the same change.
        is_told = change.first.time <= self._reported or (
            change.signal == ROOM and self._since_room < LONGEST
        )
        return None if is_told and change.cause != "stranger" else change

    def _has_returned(self, sound: Observation) -> RegimeChange | None:
        self._recent.append(sound)
        if not (finding := self._return.update(0, 1.0 if sound.is_own else STRANGER_SCORE)):
            return None
        recent, length = list(self._recent), self._return.length
        self._return.clear()
        if not (identity := self._bird.identity) or not identity.is_at_home(recent[-length:]):
            return None
        identity.has_neighbours |= len(recent) < LONGEST  # Nobody changes birds over for a bout or two.
        before, after = (
            sum(not sound.is_own for sound in side) / len(side) if side else 1.0
            for side in (recent[:-length], recent[-length:])
        )
        change = RegimeChange(recent[-length], SINGER, finding._replace(direction="down"), before, after)
        self._singer = self._bird
        self._recent.clear()
        return change._replace(cause="return")

    def state(self) -> Callable[[], dict[str, Any]]:
        singers = {"bird": self._bird.state()}
        if self._singer is not self._bird:
            singers["guest"] = self._singer.state()
        amount, gate = self.amount.state(), {"format": FORMAT, "had_song": int(self._gate.has_had_song)}
        return lambda: nested(amount=amount, gate=gate, **{name: state() for name, state in singers.items()})

    def restore(self, state: Mapping[str, Any], shift: float) -> None:
        self.reset()
        gate = SavedArrays(part(state, "gate"), "detector's", FORMAT)
        self._gate.has_had_song = bool(gate.integers("had_song", (), 0, 1))
        self._has_watched = True
        self.amount.restore(part(state, "amount"), shift)
        self._bird = self._singer = Singer(self._settings, has_ear=self._song.has_ear)
        self._bird.restore(part(state, "bird"), shift)
        if guest := part(state, "guest"):
            self._replace_singer()
            self._singer.restore(guest, shift)

    def recall(self, history: Sequence[Observation]) -> None:
        """From the latest sounds alone, which is all that the first format kept."""
        self.reset()
        self._bird.pooled.recall(history)
        self._gate.has_had_song = bool(history)

"""Finds syllables and their types in song that has few annotations or none, to teach an ear with."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.models.ear.network import Network
from echoic.offline.fit.corpus import UNLABELLED, Corpus, Recording
from echoic.offline.fit.earlier import with_earlier_labels
from echoic.offline.fit.files import TrainingFiles
from echoic.offline.fit.lesson import Lesson, clarity_of, lesson_of
from echoic.offline.fit.material import excerpts_of, room_of
from echoic.offline.fit.nearest import nearness_of
from echoic.offline.fit.self_teaching import teach_itself
from echoic.offline.fit.states import find_states
from echoic.offline.fit.track import Scale
from echoic.stream.pipeline.fitted import FittedModel

DOUBT = 0.02
CLEAR_DB, MOST_UNBROKEN, MOST_CROWDING = -30.0, 0.5, 4.5
"""Past any of these, noise, echo or neighbours defeat the gate. Chosen on eight birds, dry and in scenes."""
LEAST_ROOM_S, ENOUGH_ROOM_S = 2.0, 60.0


def discover(
    files: TrainingFiles,
    annotations: Mapping[Path, list[Row]],
    room: Samples,
    earlier: FittedModel | None,
    scale: Scale,
    settings: Settings,
    progress: Callable[[str, float], None],
) -> tuple[Lesson, Network | None]:
    """A lesson, and the network to start it from if one was made on the way."""
    heard = files.read(
        settings, earlier.ear if earlier else None, annotations, partial(progress, "Finding syllables")
    )
    corpus = Corpus.of(heard, settings.sequence.bout_gap)
    if annotations and not set(corpus.labels) - {UNLABELLED, NOISE}:
        raise InputError("no annotated syllable lies on a sound that was found: are the times in seconds?")
    is_unguided = not annotations and not (earlier and earlier.ear)
    if is_unguided and (
        taught := _in_a_room(heard, room, scale, settings, partial(progress, "Teaching itself"))
    ):
        return taught
    corpus = with_earlier_labels(corpus, earlier, settings) if earlier else corpus
    states = find_states(
        corpus, settings.seed, earlier.labels if earlier else (), partial(progress, "Syllable types")
    )
    # Cage noise is left out, to be taught as background. A sound too rare to have a state is in doubt.
    names = [*("" if name == NOISE else name for name in states.names), NOISE]
    rows = _rows(heard, [names[state] for state in states.of_sounds])
    excerpts = excerpts_of({path: rows[path] for path in files.paths if rows.get(path)}, settings, scale)
    if all(row.label == NOISE for excerpt in excerpts for row in excerpt.rows):
        raise InputError("no syllable recurs in the recordings: they hold too little song, or only noise")
    return lesson_of(excerpts, room, scale, DOUBT), None


def _in_a_room(
    heard: Sequence[Recording],
    room: Samples,
    scale: Scale,
    settings: Settings,
    progress: Callable[[float], None],
) -> tuple[Lesson, Network] | None:
    """None if the song stands clear of all else, so that a level gate has found its syllables."""
    near = nearness_of(heard, scale.window_s)
    excerpts = excerpts_of(near.loud, settings, scale)
    if not excerpts:
        return None
    quiet_db, unbroken = clarity_of(excerpts, scale)
    if quiet_db < CLEAR_DB and unbroken < MOST_UNBROKEN and near.crowding < MOST_CROWDING:
        return None
    if len(room) < ENOUGH_ROOM_S * scale.rate:
        room = np.concatenate([room, room_of(near.away, settings, scale)])
    if len(room) < LEAST_ROOM_S * scale.rate:
        return None
    return teach_itself(excerpts, room, lesson_of(excerpts, room, scale, 0.0), settings, progress)


def _rows(heard: Sequence[Recording], labels: Sequence[str]) -> dict[Path, list[Row]]:
    """A sound with an empty label is left out. Onsets move to where any annotations put them."""
    shift = float(np.median([late for recording in heard for late in recording.lateness] or [0.0]))
    remaining = iter(labels)
    return {
        recording.path: [
            Row(max(0.0, sound.onset - shift), sound.offset, label)
            for sound in recording.sounds
            if (label := next(remaining))
        ]
        for recording in heard
    }

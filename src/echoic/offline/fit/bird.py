"""From recordings to a fitted model."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from echoic.blocks import Row
from echoic.compiled import Floats, Samples
from echoic.config.settings import Settings
from echoic.detectors.regime.observations import LEVEL, Observation
from echoic.errors import InputError, SettingsError
from echoic.events import NOISE
from echoic.formats.annotations import is_annotation
from echoic.formats.files import Paths, recordings
from echoic.models.hmm.snapshot import Snapshot, snapshot_of_examples
from echoic.offline.analyse import OnError
from echoic.offline.fit.contours import contours_of
from echoic.offline.fit.corpus import Corpus, Recording
from echoic.offline.fit.discovery import discover
from echoic.offline.fit.earlier import with_absent_types
from echoic.offline.fit.files import TrainingFiles
from echoic.offline.fit.lesson import Lesson, is_thorough, lesson_of
from echoic.offline.fit.material import beginnings_of, excerpts_of, room_of, scale_of
from echoic.offline.fit.prior import fit_corpus
from echoic.offline.fit.states import States, find_states, within_covariance
from echoic.offline.fit.teaching import steps_for, teach
from echoic.offline.fit.track import Scale
from echoic.stream.pipeline.fitted import MOST_BASELINE, CorpusModel, FittedModel, Repertoire
from echoic.stream.pipeline.watch import with_sound
from echoic.stream.segment.birdsong.syllable import SyllableDescriber
from echoic.stream.segment.registry import kind_of

ENOUGH_SYLLABLES = 200
"""With fewer annotated ones, the recordings that have no annotation are used too."""

Progress = Callable[[str, float], None]


def fit(
    paths: Paths,
    settings: Settings,
    *,
    labels: bool = False,
    room: Paths = (),
    progress: Progress = lambda stage, share: None,
    on_error: OnError | None = None,
) -> FittedModel | CorpusModel:
    """Learn where a bird's syllables are, their types and their sequences.

    With `labels`, the annotations beside the recordings are used. `room` has recordings of the place without
    the bird's song, as has any recording whose annotation is empty. If `settings.model` names an earlier
    model, its label names are kept. Under another preset, or from tables, learn a corpus's sequences as a
    long-term model.
    """
    found, rooms = recordings(paths, settings.input), recordings(room, settings.input)
    if not kind_of(settings).is_song or all(map(is_annotation, found)):
        if rooms:
            raise SettingsError("--room is for learning a bird from its recordings, and this is a corpus")
        return fit_corpus(found, settings, partial(progress, "Reading"), on_error)
    earlier = FittedModel.load(settings.model) if settings.model else None
    settings = earlier.applied_to(settings) if earlier else settings
    apart = {path.resolve() for path in rooms}
    files = TrainingFiles([path for path in found if path.resolve() not in apart], settings, on_error)
    places = TrainingFiles(rooms + files.take_silent(), settings, on_error)
    with threadpool_limits(1, "blas"):  # The work is spread over the cores already.
        return _fit_bird(files, places, earlier, settings, labels, progress)


def _fit_bird(
    files: TrainingFiles,
    places: TrainingFiles,
    earlier: FittedModel | None,
    settings: Settings,
    labels: bool,
    progress: Progress,
) -> FittedModel:
    progress("Reading", 0.0)
    files.check(settings)
    places.check(settings)
    if not files.paths:
        raise InputError("there is no recording of song: each is faulty, or has an empty annotation")
    annotations = files.annotations() if labels else {}
    if labels and not annotations:
        raise InputError("--labels found no annotations: put NAME.csv or the like beside each NAME.wav")
    if labels and all(row.label == NOISE for rows in annotations.values() for row in rows):
        raise InputError(
            "the annotations have times but no labels: set input.label_column, or leave out --labels"
        )
    scale = scale_of(files.paths + places.paths, settings)
    birdsong = settings.birdsong.model_copy(update={"high_hz": scale.band.high_hz, "onset_shift_s": 0.0})
    settings = settings.model_copy(update={"birdsong": birdsong})
    room = room_of(beginnings_of(places.paths, scale), settings, scale)
    lesson, start = _annotated_lesson(files, annotations, room, scale, settings), None
    progress("Reading", 1.0)
    if lesson is None:
        lesson, start = discover(files, annotations, room, earlier, scale, settings, progress)
    steps = steps_for(lesson, settings.fit.effort) // (2 if start else 1)
    ear, quality = teach(lesson, steps, settings, partial(progress, "Learning to hear"), start)

    heard = [
        _as_named(recording) for recording in files.read(settings, ear, {}, partial(progress, "Listening"))
    ]
    if not any(recording.sounds for recording in heard):
        raise InputError(
            "the model could not learn to find these syllables: it needs more of them, "
            "each shorter than birdsong.longest_syllable_s"
        )
    corpus = Corpus.of(heard, settings.sequence.bout_gap)
    training = with_absent_types(corpus, earlier) if earlier else corpus
    states = find_states(training, settings.seed, (), partial(progress, "Sequences"))
    ear = ear._replace(names=[name if name in states.names else NOISE for name in ear.names])
    hmm, repertoire = _filter_state(training, states, settings), _repertoire(corpus, states)
    baseline = _baseline(corpus, states, SyllableDescriber(birdsong, heard[0].rate).spread)
    contours = contours_of(heard, ear.labels, settings)
    return FittedModel(
        birdsong, hmm, repertoire, ear=ear, quality=quality, baseline=baseline, contours=contours
    )


def _annotated_lesson(
    files: TrainingFiles,
    annotations: Mapping[Path, list[Row]],
    room: Samples,
    scale: Scale,
    settings: Settings,
) -> Lesson | None:
    """None unless the annotations are enough by themselves."""
    syllables = [row for rows in annotations.values() for row in rows if row.label != NOISE]
    if len(syllables) < (ENOUGH_SYLLABLES if len(annotations) < len(files.paths) else 1):
        return None
    if sum(row.offset is None for row in syllables) > len(syllables) / 10:
        return None
    excerpts = excerpts_of(annotations, settings, scale)
    return lesson_of(excerpts, room, scale, 0.0) if excerpts and is_thorough(excerpts, scale) else None


def _as_named(recording: Recording) -> Recording:
    sounds = [sound for sound in recording.sounds if sound.label]
    return recording._replace(sounds=sounds, labels=[str(sound.label) for sound in sounds])


def _filter_state(corpus: Corpus, states: States, settings: Settings) -> Snapshot:
    if len(states.names) >= settings.hmm.max_states:
        raise SettingsError(f"the song needs {len(states.names)} states: raise hmm.max_states above that")
    syllables = np.array([name != NOISE for name in states.names] + [False])[states.of_sounds]
    previous, context, starts = np.empty_like(states.of_sounds), -1, {0, *corpus.ends.tolist()}
    for place, state in enumerate(states.of_sounds):
        previous[place] = context = -1 if place in starts else context
        context = state if syllables[place] else context
    typical = np.where(syllables, states.of_sounds, -1) if syllables.any() else states.of_sounds
    whitening = np.linalg.inv(np.linalg.cholesky(within_covariance(corpus.vectors, typical)))
    kept = states.of_sounds >= 0
    return snapshot_of_examples(
        corpus.vectors[kept],
        states.of_sounds[kept],
        previous[kept],
        states.names,
        whitening,
        settings.hmm.emission_memory,
    )


def _repertoire(corpus: Corpus, states: States) -> Repertoire:
    labels = np.array([*states.names, NOISE])[states.of_sounds[: len(corpus.times)]]
    return Repertoire(labels.tolist(), corpus.times, corpus.ends).without_noise()


def _baseline(corpus: Corpus, states: States, spread: Floats) -> list[Observation]:
    """With the ear's labels, which are what a live syllable will have."""
    song, starts = list[Observation](), {0, *corpus.ends.tolist()}
    for place, (sound, time) in enumerate(zip(corpus.sounds, corpus.times.tolist(), strict=True)):
        label = corpus.labels[place] if corpus.labels[place] in states.names else NOISE
        previous, values = None if place in starts else song[-1].label, {LEVEL: sound.features[LEVEL]}
        heard = Observation(label, previous, time, values, duration=sound.features["duration"])
        song.append(with_sound(heard, sound, spread))
    return song[-MOST_BASELINE:]

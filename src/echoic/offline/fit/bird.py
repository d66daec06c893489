"""From recordings to a fitted model."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from echoic.config.settings import Settings
from echoic.errors import InputError, SettingsError
from echoic.events import NOISE
from echoic.formats.annotations import ANNOTATION_SUFFIXES
from echoic.formats.files import Paths, recordings
from echoic.models.hmm.online import OnlineHMM
from echoic.models.hmm.snapshot import Snapshot, snapshot_of_examples
from echoic.offline.analyse import OnError
from echoic.offline.fit.corpus import UNLABELLED, Corpus
from echoic.offline.fit.early import fit_early
from echoic.offline.fit.files import TrainingFiles
from echoic.offline.fit.prior import fit_corpus
from echoic.offline.fit.segmentation import learn_segmentation
from echoic.offline.fit.states import States, find_states, within_covariance
from echoic.stream.pipeline.fitted import CorpusModel, FittedModel, Repertoire
from echoic.stream.segment.birdsong.band import listening_band
from echoic.stream.segment.registry import kind_of

CONFIDENT = 0.99

Progress = Callable[[str, float], None]


def fit(
    paths: Paths,
    settings: Settings,
    *,
    labels: bool = False,
    progress: Progress = lambda stage, share: None,
    on_error: OnError | None = None,
) -> FittedModel | CorpusModel:
    """Learn a bird's syllable types and sequences, with the annotations beside the recordings if `labels`.

    If `settings.model` names an earlier model, its label names and segmentation are kept. Under another
    preset, or from tables, learn a corpus's sequences as a long-term model.
    """
    found = recordings(paths)
    if not kind_of(settings).is_song or all(path.suffix.lower() in ANNOTATION_SUFFIXES for path in found):
        return fit_corpus(found, settings, partial(progress, "Reading"), on_error)
    with threadpool_limits(1, "blas"):  # Restarts already use every core.
        return _fit_bird(found, settings, labels, progress, on_error)


def _fit_bird(
    found: list[Path], settings: Settings, labels: bool, progress: Progress, on_error: OnError | None
) -> FittedModel:
    earlier = FittedModel.load(settings.model) if settings.model else None
    settings = earlier.applied_to(settings) if earlier else settings
    files = TrainingFiles(found, settings.seed, on_error)
    annotations = files.annotations() if labels else {}
    if labels and not annotations:
        raise InputError("--labels found no annotations: put NAME.csv or the like beside each NAME.wav")
    if annotations:
        excerpts = files.excerpts(annotations, settings)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            learned = learn_segmentation(excerpts, settings.birdsong, pool, partial(progress, "Segmentation"))
        settings = settings.model_copy(update={"birdsong": learned})
    heard = files.read(annotations, settings, partial(progress, "Listening"))
    corpus = Corpus.of(heard, settings.sequence.bout_gap)
    if labels and not set(corpus.labels) - {UNLABELLED, NOISE}:
        raise InputError("no annotated syllable lies on a sound that was found: are the times in seconds?")
    training = _with_earlier_labels(corpus, earlier, settings) if earlier else corpus
    states = find_states(
        training, settings.seed, earlier.labels if earlier else (), partial(progress, "Syllable types")
    )
    band, *others = {listening_band(settings.birdsong, recording.rate) for recording in heard}
    if others:
        raise InputError(
            "the recordings' sample rates carry different bands: set birdsong.high_hz to fit all"
        )
    birdsong = settings.birdsong.model_copy(update={"high_hz": band.high_hz})
    model = FittedModel(birdsong, _filter_state(training, states, settings), _repertoire(corpus, states))
    progress("Early labels", 0.0)
    return replace(model, early=fit_early(heard, states.of_sounds, model, settings))


def _with_earlier_labels(corpus: Corpus, earlier: FittedModel, settings: Settings) -> Corpus:
    """The earlier model labels what no annotation does, and adds its examples of types not heard today."""
    hmm = OnlineHMM(settings.hmm, np.ones(corpus.vectors.shape[1]))
    hmm.restore(earlier.hmm)
    guesses = []
    for sequence in corpus.sequences():
        hmm.new_sequence()
        guesses += [hmm.update(vector) for vector in sequence]
    known = len(earlier.hmm["names"])
    labels = [
        given or (guess.label if guess.state < known and guess.probability > CONFIDENT else UNLABELLED)
        for given, guess in zip(corpus.labels, guesses, strict=True)
    ]
    absent = set(earlier.labels) - set(labels)
    vectors, ends = [corpus.vectors], list(corpus.ends)
    for name, recent, heard in zip(*(earlier.hmm[key] for key in ("names", "recent", "heard")), strict=True):
        if name in absent:
            vectors.append(np.linalg.solve(earlier.hmm["whitening"], recent[: int(heard)].T).T)
            labels += [str(name)] * len(vectors[-1])
            ends.append(len(labels))
    return corpus._replace(vectors=np.concatenate(vectors), ends=np.array(ends), labels=labels)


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

"""The comparison of orders and sizes in Katahira, Suzuki, Okanoya and Okada (2011)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.files import Paths, recordings
from echoic.models.hmm.variational import compare_hmms
from echoic.offline.analyse import OnError
from echoic.offline.fit.corpus import UNLABELLED, Corpus
from echoic.offline.fit.files import TrainingFiles
from echoic.offline.scoring.measures import cohen_kappa, matching_names

PAPER_FEATURES = ("duration", "frequency_hz", "wiener_entropy")
HELD_OUT_EVERY = 4


class Candidate(NamedTuple):
    order: int
    states: int
    lower_bound: float
    """In nats a syllable, as is the next."""
    held_out_log_likelihood: float
    kappa: float | None
    """Of the smoothed states against the annotations, on the bouts that were fitted."""


def compare(
    paths: Paths,
    settings: Settings,
    sizes: Sequence[int],
    *,
    paper_features: bool = True,
    restarts: int = 4,
    progress: Callable[[float], None] | None = None,
    on_error: OnError | None = None,
) -> list[Candidate]:
    """Fits every order and size to three bouts in four. The highest bound comes first."""
    files = TrainingFiles(recordings(paths, settings.input), settings, on_error)
    heard = files.read(settings, None, files.annotations())
    corpus = Corpus.of(heard, settings.sequence.bout_gap)
    features = np.array([[sound.features[name] for name in PAPER_FEATURES] for sound in corpus.sounds])
    bouts = corpus.sequences(features if paper_features else None)
    held_out = np.arange(len(bouts)) % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
    if not held_out.any():
        raise InputError(f"a comparison needs at least {HELD_OUT_EVERY} bouts, so that one can be held out")
    fitted, tested = (
        [bout for bout, out in zip(bouts, held_out, strict=True) if out == side] for side in (False, True)
    )
    labels = np.array(corpus.labels)[~np.repeat(held_out, [len(bout) for bout in bouts])]
    named = ~np.isin(labels, (UNLABELLED, NOISE))
    given = labels[named].tolist()
    return [
        Candidate(
            model.order,
            model.states,
            model.lower_bound / len(labels),
            model.log_likelihood(tested) / sum(map(len, tested)),
            cohen_kappa(given, matching_names(given, model.assignments[named].tolist())),
        )
        for model in compare_hmms(fitted, sizes, restarts=restarts, seed=settings.seed, progress=progress)
    ]

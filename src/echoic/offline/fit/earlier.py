"""What a fit keeps from an earlier model: its names, and its types that were not heard today."""

import numpy as np

from echoic.config.settings import Settings
from echoic.models.hmm.online import OnlineHMM
from echoic.offline.fit.corpus import UNLABELLED, Corpus
from echoic.stream.pipeline.fitted import FittedModel

CONFIDENT = 0.99


def with_earlier_labels(corpus: Corpus, earlier: FittedModel, settings: Settings) -> Corpus:
    """The earlier model labels what no annotation does."""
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
    return corpus._replace(labels=labels)


def with_absent_types(corpus: Corpus, earlier: FittedModel) -> Corpus:
    """The model keeps no sound to teach an ear with, so only the HMM will know these."""
    absent, labels = set(earlier.labels) - set(corpus.labels), list(corpus.labels)
    vectors, ends = [corpus.vectors], list(corpus.ends)
    for name, recent, heard in zip(*(earlier.hmm[key] for key in ("names", "recent", "heard")), strict=True):
        if name in absent:
            vectors.append(np.linalg.solve(earlier.hmm["whitening"], recent[: int(heard)].T).T)
            labels += [str(name)] * len(vectors[-1])
            ends.append(len(labels))
    return corpus._replace(vectors=np.concatenate(vectors), ends=np.array(ends), labels=labels)

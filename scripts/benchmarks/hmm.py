"""The variational HMM beside hmmlearn's, the time to fit a bird, and the paper's comparison of orders."""

import logging
import tempfile
from pathlib import Path

import numpy as np
from hmmlearn.vhmm import VariationalGaussianHMM
from threadpoolctl import threadpool_limits

import echoic
from echoic.config.hmm import HMMSettings
from echoic.models.hmm.variational.model import Data
from echoic.offline.fit.comparison import PAPER_FEATURES, compare
from echoic.offline.fit.corpus import Corpus, read_recording
from scripts.benchmarks.common import FINCHES, SONG, command, median_seconds, show

SETTINGS = echoic.load_settings("birdsong")


class SeededPeer(VariationalGaussianHMM):
    """hmmlearn's own priors end in NaN on many features, so they are made proper. Nothing else changes."""

    def _init(self, vectors, lengths=None):
        super()._init(vectors, lengths)
        self.scale_posterior_ = self.scale_posterior_ + np.eye(vectors.shape[1])
        self.scale_prior_ = self.scale_prior_ + np.eye(vectors.shape[1])
        self._covars_ = self._covars_ + np.eye(vectors.shape[1])
        self.dof_prior_, self.dof_posterior_ = self.dof_prior_ + 2, self.dof_posterior_ + 2 * vectors.shape[1]


def against_hmmlearn(name, sequences, states):
    vectors, lengths, data = np.concatenate(sequences), list(map(len, sequences)), Data.of(sequences)

    def ours(iterations):
        return echoic.VariationalHMM(states).fit(data, iterations=iterations, tolerance=-np.inf)

    def theirs(iterations):
        model = SeededPeer(states, n_iter=iterations, tol=-np.inf, random_state=0, implementation="scaling")
        return model.fit(vectors, lengths)

    # The difference between a long and a short fit leaves out the time to initialise.
    iteration = [
        (median_seconds(fit, 22, repeats=3) - median_seconds(fit, 2, repeats=3)) / 20
        for fit in (ours, theirs)
    ]
    fitted, peer = ours(5), theirs(5)
    online = echoic.OnlineHMM(HMMSettings(), np.sqrt(np.diag(fitted.covariances.mean(axis=0))))
    steps = [
        median_seconds(lambda update=update: [update(vector) for vector in vectors[:300]]) / 300
        for update in (fitted.update, lambda vector: peer.predict_proba(vector[None]), online.update)
    ]
    show(
        f"{name}, {states} states, {len(vectors)} sounds",
        iteration_ms=1e3 * iteration[0],
        hmmlearn_iteration_ms=1e3 * iteration[1],
        iteration_ratio=iteration[1] / iteration[0],
        step_us=1e6 * steps[0],
        hmmlearn_step_us=1e6 * steps[1],
        step_ratio=steps[1] / steps[0],
        learning_step_us=1e6 * steps[2],
    )


def fit_times(scratch):
    files = sorted((SONG / "bird0/test").glob("*.flac"))
    seconds = {}
    for copies in (1, 10):
        (folder := scratch / str(copies)).mkdir()
        for copy in range(copies):
            for file in files:
                (folder / f"{copy}-{file.name}").symlink_to(file)
        arguments = ("fit", folder, "--preset", "birdsong", "--out", scratch / "model.npz")
        seconds[f"{copies}x"] = median_seconds(command, *arguments, repeats=3 if copies == 1 else 1)
    show("echoic fit on 5.2 minutes of song and ten times that, seconds", **seconds)


def main(scratch):
    logging.disable()
    files = sorted((SONG / "bird0/train").glob("*.flac"))
    corpus = Corpus.of([read_recording(file, SETTINGS) for file in files], 1.0)
    three = np.array([[sound.features[name] for name in PAPER_FEATURES] for sound in corpus.sounds])
    with threadpool_limits(1):
        for name, features in (("3 features", three), ("20 features", corpus.vectors[:, :20])):
            for states in (12, 24):
                against_hmmlearn(
                    name, corpus.sequences((features - features.mean(0)) / features.std(0)), states
                )
    fit_times(scratch)
    for bird in FINCHES:
        candidates = compare(SONG / bird / "train", SETTINGS, range(4, 25, 2))
        for order in range(3):
            show(bird, **next(candidate for candidate in candidates if candidate.order == order)._asdict())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

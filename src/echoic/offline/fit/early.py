"""Fits the classifier that names a syllable from its first frames."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from echoic.compiled import Floats, Integers
from echoic.config.settings import Settings
from echoic.events import NOISE
from echoic.models.early import CUES, Discriminant
from echoic.offline.fit.corpus import Recording
from echoic.stream.pipeline.early import SequenceCues
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.birdsong.onset_frames import FRAME_VALUES, FRAMES

FOLDS = 4
SHRINKAGE = 0.1
MOST_SOUNDS = 10_000
FIRST_GUESS = np.array([0.3, 0.7, 0.7, 0.0, 0.0])
"""The weight of the discriminant, then those of the cues."""
ABSENT = -1e4
LEAST_SPREAD = 0.15


def fit_early(
    recordings: Sequence[Recording], states: Integers, model: FittedModel, settings: Settings
) -> Discriminant:
    """`states` has the fitted state of each syllable of the recordings, or -1 if it has none."""
    sequence = SequenceCues(model)
    frames, lengths, classes, cues = _examples(recordings, states, model, sequence, settings)
    count = len(sequence.class_labels)
    result = Discriminant(
        np.zeros((FRAMES, count, FRAMES * FRAME_VALUES)),
        np.zeros((FRAMES, count)),
        np.zeros((FRAMES, CUES)),
        np.zeros((count, FRAMES, FRAME_VALUES)),
        np.ones((FRAMES, FRAME_VALUES)),
    )
    for step in range(FRAMES):
        heard = lengths > step
        values = frames[heard, : step + 1].reshape(heard.sum(), (step + 1) * FRAME_VALUES)
        own = classes[heard]
        if len(own) < 2 * FOLDS:
            result.biases[step, :-1] = ABSENT
            continue
        for place in np.unique(own):
            result.means[place, step] = frames[heard, step][own == place].mean(axis=0)
        result.spreads[step] = np.maximum(
            np.std(frames[heard, step] - result.means[own, step], axis=0), LEAST_SPREAD
        )
        held_out, folds = np.empty((len(own), count)), np.arange(len(own)) * FOLDS // len(own)
        for fold in range(FOLDS):
            weights, biases = _discriminant(values[folds != fold], own[folds != fold], count)
            held_out[folds == fold] = values[folds == fold] @ weights.T + biases
        # Each state has its share of its label, whose own probability is among the cues.
        sizes = np.bincount(own, minlength=count) + 0.5
        alike = sequence.class_labels[:, None] == sequence.class_labels
        shares = np.log(sizes / (alike @ sizes))
        mix = _calibrate(np.concatenate([held_out[..., None], cues[heard]], axis=2), shares, alike[own])
        weights, biases = _discriminant(values, own, count)
        result.weights[step, :, : values.shape[1]] = mix[0] * weights
        result.biases[step], result.cue_weights[step] = mix[0] * biases + shares, mix[1:]
    return result


def _examples(
    recordings: Sequence[Recording],
    states: Integers,
    model: FittedModel,
    sequence: SequenceCues,
    settings: Settings,
) -> tuple[Floats, Integers, Integers, Floats]:
    """Each sound's frames, how many it has, its class, and its cues from the song up to then."""
    names, remaining = [*map(str, model.hmm["names"]), NOISE], iter(states.tolist())
    expectation, start, examples = Expectation(settings, None), 0.0, []
    for recording in recordings:
        silent_since = -np.inf
        for sound, frames in recording.beginnings:
            state = len(names) - 1 if sound.vector is None else next(remaining)
            if sound.onset - silent_since > settings.sequence.bout_gap:
                expectation.end_context()
            if state >= 0 and len(frames):
                padded = np.pad(frames, ((0, FRAMES - len(frames)), (0, 0)))
                examples.append((padded, len(frames), state, sequence.at(expectation, start + sound.onset)))
            if names[state] != NOISE:
                expectation.hear(sound._replace(label=names[state], vector=None), start + sound.onset)
                silent_since = sound.offset or sound.onset
        start += recording.seconds + settings.sequence.bout_gap
    kept = examples[:: len(examples) // MOST_SOUNDS + 1]
    framed, lengths, classes, cues = ([example[part] for example in kept] for part in range(4))
    return (
        np.array(framed).reshape(-1, FRAMES, FRAME_VALUES),
        np.array(lengths),
        np.array(classes, np.int64),
        np.array(cues),
    )


def _discriminant(values: Floats, classes: Integers, count: int) -> tuple[Floats, Floats]:
    """Linear discriminant analysis, with the covariance shrunk towards its diagonal."""
    members = classes == np.arange(count)[:, None]
    sizes = members.sum(axis=1)
    means = members @ values / np.maximum(sizes, 1)[:, None]
    offsets = values - means[classes]
    covariance = offsets.T @ offsets / len(values)
    shrinkage = SHRINKAGE + 0.1 * values.shape[1] / len(values)
    covariance += np.diag(shrinkage * np.diag(covariance) + 1e-4)
    centre = values.mean(axis=0)
    weights = np.linalg.solve(covariance, (means - centre).T).T * (sizes > 0)[:, None]
    return weights, np.where(sizes > 0, -np.sum(weights * (means + centre), axis=1) / 2, ABSENT)


def _calibrate(evidence: Floats, shares: Floats, right: Floats) -> Floats:
    """The mix of the kinds of evidence that best predicts held-out labels."""

    def loss(mix: Floats) -> tuple[float, Floats]:
        scores = evidence @ mix + shares
        chances = np.exp(scores - logsumexp(scores, axis=1, keepdims=True))
        # A few labels are simply wrong, and must not make all the others less sure.
        correct = np.sum(chances * right, axis=1, keepdims=True)
        pull = chances * (right - correct) / (correct + 1e-3)
        pull_back = mix - FIRST_GUESS
        gradient = 2 * pull_back - np.einsum("nc,nck->k", pull, evidence)
        return -np.log(correct + 1e-3).sum() + pull_back @ pull_back, gradient

    bounds = [(0.01, 1), (0, 1), (0, 1), (-20, 20), (-20, 20)]
    return np.asarray(minimize(loss, FIRST_GUESS, jac=True, bounds=bounds, options={"maxiter": 30}).x)

"""Finds the states of a bird's song and gives each its label."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from echoic.compiled import Floats, Integers
from echoic.events import NOISE
from echoic.models.hmm.naming import unused_name
from echoic.models.hmm.variational import VariationalHMM, compare_hmms
from echoic.models.hmm.variational.emissions import prior_around
from echoic.models.hmm.variational.model import Data, Hints
from echoic.offline.fit.corpus import UNLABELLED, Corpus

SIZES = (2, 3, 4, 6, 8, 10, 12, 15, 18, 22, 26, 32, 40)
RESTARTS, SIZES_PAST_PEAK = 4, 2
SKETCH_STATES = 20
COVARIANCE_WORTH = 200.0
FEWEST_SOUNDS = 5
"""A state with fewer, and no label, is dropped: the filter will call such sounds noise or odd renditions."""
ALIKE, ALIKE_IF_TAUGHT = 6.5, 10.0
"""States whose means are within this many standard deviations are one type. A given label reaches further."""
DIFFUSE, RHYTHMIC = 1.2, 0.5
"""Noise is this many times wider than a typical state, and less than this share of it keeps a rhythm."""
SAME_GAP = 0.015
PRIOR_SOUNDS = 30


class States(NamedTuple):
    of_sounds: Integers
    """-1 for a sound whose state was dropped."""
    names: list[str]


def find_states(
    corpus: Corpus, seed: int, taken: Collection[str], progress: Callable[[float], None], alike: float = ALIKE
) -> States:
    """Clusters by the lower bound, lets any labels correct that, and names what they leave unnamed."""
    sizes = [size for size in SIZES if size <= max(2, len(corpus.vectors) // FEWEST_SOUNDS)]
    data = Data.of(corpus.sequences())
    # A first fit shows how a syllable varies. With that known, a rare type can afford a state of its own.
    sketch = VariationalHMM(min(SKETCH_STATES, sizes[-1]), seed=seed).fit(data).assignments
    data = data._replace(
        prior=prior_around(data.vectors, within_covariance(data.vectors, sketch), COVARIANCE_WORTH)
    )
    states, names = _follow_labels(corpus, data, _best_size(data, sizes, seed, progress).assignments)
    sizes_now = np.bincount(states, minlength=len(names))
    kept = [state for state, name in enumerate(names) if sizes_now[state] >= (1 if name else FEWEST_SOUNDS)]
    kept = kept or [int(sizes_now.argmax())]
    kept.sort(key=lambda state: int(np.argmax(states == state)))
    places = np.full(len(names), -1)
    places[kept] = range(len(kept))
    states = places[states]
    return States(states, _name(corpus, states, [names[state] for state in kept], taken, alike))


def _best_size(data: Data, sizes: list[int], seed: int, progress: Callable[[float], None]) -> VariationalHMM:
    """The bound rises with size and then falls, and the sizes beyond its peak are the slowest to fit."""
    fits: list[VariationalHMM] = []
    for size in sizes:
        fits += compare_hmms(data, [size], (1,), restarts=RESTARTS, seed=seed)
        best = max(fits, key=lambda fit: fit.lower_bound)
        if best not in fits[-SIZES_PAST_PEAK:]:
            break
        progress(sum(sizes[: len(fits)]) / sum(sizes))
    progress(1.0)
    return best


def _follow_labels(corpus: Corpus, data: Data, clusters: Integers) -> tuple[Integers, list[str]]:
    """Splits the clusters by label, and fits again with each labelled sound held to its label's states."""
    labels = np.array(corpus.labels)
    labelled = labels != UNLABELLED
    if not labelled.any():
        return clusters, [UNLABELLED] * (clusters.max() + 1)
    states = np.zeros_like(clusters)
    names: list[str] = []
    for label in np.unique(labels[labelled]):
        counts = np.bincount(clusters[labels == label])
        # A label keeps its own state in each cluster where it is common, and its strays join the largest.
        homes = [
            counts.argmax(),
            *(c for c in np.flatnonzero(counts >= 2 * FEWEST_SOUNDS) if c != counts.argmax()),
        ]
        for home in homes:
            states[(labels == label) & ((clusters == home) | (home == homes[0]))] = len(names)
            names.append(str(label))
    for cluster in np.unique(clusters[~labelled]):
        voters, members = states[labelled & (clusters == cluster)], ~labelled & (clusters == cluster)
        if len(voters) < FEWEST_SOUNDS:  # A stray noise or two must not condemn a cluster.
            voters = voters[np.array(names)[voters] != NOISE]
        if len(voters) >= labelled.mean() * np.sum(clusters == cluster) / 4:
            states[members] = np.bincount(voters).argmax()
        else:
            states[members] = len(names)
            names.append(UNLABELLED)
    hints = Hints(states, labelled[:, None] & (labels[:, None] != np.array(names)))
    return VariationalHMM(len(names)).fit(data, hints=hints).assignments, names


def within_covariance(vectors: Floats, states: Integers) -> Floats:
    """Pooled over the states, and kept from being singular by a share of its own diagonal."""
    offsets = np.concatenate([own - own.mean(axis=0) for own in _members(vectors, states)])
    covariance = offsets.T @ offsets / len(offsets)
    ridge = np.diag(covariance) * (0.02 + vectors.shape[1] / len(offsets)) + 1e-6
    return np.asarray(covariance + np.diag(ridge))


def _members(vectors: Floats, states: Integers) -> list[Floats]:
    return [vectors[states == state] for state in np.unique(states[states >= 0])]


def _in_rhythm(corpus: Corpus, states: Integers) -> Floats:
    """For each state, the share of its sounds joined to a neighbour by a gap that the bird repeats."""
    heard = states[: len(corpus.times)]
    gaps = np.diff(corpus.times) - [sound.features["duration"] for sound in corpus.sounds[:-1]]
    pairs, habitual = heard[:-1] * (states.max() + 2) + heard[1:], np.zeros(len(heard) + 1, bool)
    for pair, count in zip(*np.unique(pairs, return_counts=True), strict=True):
        own = np.flatnonzero(pairs == pair)
        if count >= FEWEST_SOUNDS:
            habitual[own + 1] = np.abs(gaps[own] - np.median(gaps[own])) < SAME_GAP
    joined = habitual[:-1] | habitual[1:]
    return np.array(
        [joined[heard == state].mean() if state in heard else 1.0 for state in range(states.max() + 1)]
    )


def _name(
    corpus: Corpus, states: Integers, given: list[str], taken: Collection[str], alike: float
) -> list[str]:
    members, pooled = _members(corpus.vectors, states), within_covariance(corpus.vectors, states)
    means = np.array([own.mean(axis=0) for own in members])
    scatters = [(own - mean).T @ (own - mean) for own, mean in zip(members, means, strict=True)]
    sizes = np.array([len(own) for own in members])
    covariances = (np.array(scatters) + PRIOR_SOUNDS * pooled) / (sizes + PRIOR_SOUNDS)[:, None, None]
    offsets = means[:, None] - means
    solved = np.linalg.solve((covariances[:, None] + covariances) / 2, offsets[..., None])[..., 0]
    distances = np.sqrt(np.sum(offsets * solved, axis=2))
    widths = np.sqrt(
        [np.trace(np.linalg.solve(pooled, scatter)) for scatter in scatters] / np.maximum(sizes - 1, 1)
    )
    diffuse = (widths > DIFFUSE * np.median(np.repeat(widths, sizes))) & (
        _in_rhythm(corpus, states) < RHYTHMIC
    )
    names = [name or (NOISE if wide else UNLABELLED) for name, wide in zip(given, diffuse, strict=True)]
    syllables = np.array([name != NOISE for name in names])
    taught = np.array([name not in (UNLABELLED, NOISE) for name in given])
    reach = np.where(taught ^ taught[:, None], ALIKE_IF_TAUGHT, alike)
    _, groups = connected_components((distances < reach) & syllables & syllables[:, None])
    for state, name in enumerate(names):
        if not name:
            kin = [
                other
                for other in np.argsort(distances[state])
                if groups[other] == groups[state] and names[other]
            ]
            names[state] = names[kin[0]] if kin else unused_name({*names, *taken})
    return names

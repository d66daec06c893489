from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammaln, logsumexp, multigammaln

from echoic.errors import InputError
from echoic.models.hmm.variational import VariationalHMM, select_hmm
from echoic.models.hmm.variational.model import CONCENTRATION, Data
from echoic.models.hmm.variational.recursions import Chain, chain_layout, smooth, viterbi


def synthetic(order, states=4, dimensions=3, seed=0, sequences=20, length=60):
    rng = np.random.default_rng(seed)
    table = rng.dirichlet(np.full(states, 0.3 if order else 20), (states,) * order)
    means = rng.permutation(np.arange(states * dimensions)).reshape(states, dimensions) * 2.5
    result = []
    for _ in range(sequences):
        path = list(rng.integers(states, size=order))
        while len(path) < length:
            chances = 0.9 * table[tuple(path[len(path) - order :])] + 0.1 / states
            path.append(rng.choice(states, p=chances))
        result.append(means[path] + rng.standard_normal((length, dimensions)))
    return result


def cell(order, path, step):
    """The group and context that a path is in before a step; -1 is the start."""
    last, before = ([-1, -1, *path[:step]])[:-3:-1]
    return [(0, 0), (0, last), (last, before)][order]


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_the_passes_match_a_sum_over_all_paths(order, seed):
    rng, states, length = np.random.default_rng(seed), 3, 5
    shape, targets = chain_layout(states, order)
    chain, densities = Chain(rng.uniform(0.01, 1, shape), targets), rng.normal(0, 3, (length, states))
    paths = list(product(range(states), repeat=length))
    scores = [
        sum(np.log(chain.transitions[*cell(order, path, t), s]) + densities[t, s] for t, s in enumerate(path))
        for path in paths
    ]
    posteriors, counts = np.zeros((length, states)), np.zeros(shape)
    for path, chance in zip(paths, np.exp(scores - logsumexp(scores)), strict=True):
        for step, state in enumerate(path):
            posteriors[step, state] += chance
            counts[*cell(order, path, step), state] += chance
    found = smooth(chain, np.vstack([densities, densities]), np.array([length, 2 * length]))
    assert found[0] == pytest.approx(np.vstack([posteriors, posteriors]))
    assert found[1] == pytest.approx(2 * counts)
    assert found[2] == pytest.approx(2 * logsumexp(scores))
    assert tuple(viterbi(chain, densities)) == paths[np.argmax(scores)]


def test_with_states_far_apart_the_bound_is_the_exact_evidence():
    rng = np.random.default_rng(0)
    path = rng.integers(2, size=80)
    vectors = 1000.0 * path[:, None] + rng.standard_normal((80, 2))
    (mean,), (weight,), (freedom,), (scatter,) = Data.of(vectors).prior
    alpha = CONCENTRATION / 2
    exact = gammaln(2 * alpha) - gammaln(2 * alpha + 80)
    for own in (vectors[path == 0], vectors[path == 1]):
        count, offset = len(own), own.mean(axis=0) - mean
        after = (
            scatter
            + count * np.cov(own.T, bias=True)
            + weight * count / (weight + count) * np.outer(offset, offset)
        )
        exact += (
            gammaln(alpha + count)
            - gammaln(alpha)
            - count * np.log(np.pi)
            + np.log(weight / (weight + count))
        )
        exact += multigammaln((freedom + count) / 2, 2) - multigammaln(freedom / 2, 2)
        exact += (
            freedom * np.linalg.slogdet(scatter)[1] - (freedom + count) * np.linalg.slogdet(after)[1]
        ) / 2
    assert VariationalHMM(2, 0).fit(vectors).lower_bound == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize(("order", "states", "seed"), list(product([0, 1, 2], [2, 7], range(2))))
def test_the_bound_never_falls(order, states, seed):
    model = VariationalHMM(states, order, seed=seed).fit(synthetic(2, seed=seed), iterations=40, tolerance=-1)
    assert np.diff(model.bounds).min() > -1e-7


@pytest.mark.parametrize(("order", "states", "seed"), list(product([0, 1, 2], [3, 5], range(2))))
def test_the_bound_picks_the_true_order_and_size(order, states, seed):
    best = select_hmm(synthetic(order, states, seed=seed), range(2, 8), restarts=2)
    assert (best.order, best.states) == (order, states)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_filter_update_and_likelihood_agree(order):
    sequences = synthetic(order)
    model, sequence = VariationalHMM(5, order).fit(sequences), sequences[0] + 1
    filtered = model.filter(sequence)
    assert np.array([model.update(vector) for vector in sequence]) == pytest.approx(filtered)
    assert model.smooth(sequence[:9])[-1] == pytest.approx(filtered[8])
    if order == 0:
        densities = [
            stats.multivariate_normal(*g).pdf(sequence)
            for g in zip(model.means, model.covariances, strict=True)
        ]
        assert model.log_likelihood(sequence) == pytest.approx(np.log(model.transitions @ densities).sum())


def test_samples_follow_the_model():
    model = VariationalHMM(4, 2).fit(synthetic(2))
    vectors, path = model.sample(20_000, seed=1)
    counts = np.zeros((4, 4, 4))
    np.add.at(counts, (path[:-2], path[1:-1], path[2:]), 1)
    assert np.abs(counts - counts.sum(axis=2, keepdims=True) * model.transitions).sum() < 0.04 * len(path)
    assert np.cov(vectors[path == 0].T) == pytest.approx(model.covariances[0], abs=0.15)
    assert np.mean(model.viterbi(vectors[:500]) == path[:500]) > 0.98


@pytest.mark.parametrize(
    "vectors",
    [
        np.zeros((1, 3)),
        np.ones((50, 2)),
        np.random.default_rng(0).normal(size=(5, 20)),
        np.repeat(np.random.default_rng(0).normal(size=(60, 1)), 4, axis=1),
        np.random.default_rng(0).normal(size=(60, 2)) * [1e-9, 1e12],
        np.vstack([np.random.default_rng(0).normal(size=(60, 2)), [1e9, -1e9]]),
    ],
)
@pytest.mark.parametrize("order", [0, 1, 2])
def test_degenerate_data_never_gives_nan(vectors, order):
    model = VariationalHMM(8, order).fit(vectors)
    assert np.isfinite([model.lower_bound, model.log_likelihood(vectors + 1e3)]).all()
    assert model.smooth(vectors).sum(axis=1) == pytest.approx(1)


def test_bad_input_is_refused():
    for sequences in ([], [1.0, 2.0], [[np.nan]], [np.zeros((2, 2)), np.zeros((2, 3))]):
        with pytest.raises(InputError):
            VariationalHMM(2).fit(sequences)
    with pytest.raises(InputError, match="call fit"):
        VariationalHMM(2).filter([[0.0]])

"""The variational HMM as its users see it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import digamma, gammaln

from echoic.checks import check_integer
from echoic.compiled import Floats, Integers, kernel
from echoic.errors import InputError
from echoic.models.hmm.emissions import squared_distance
from echoic.models.hmm.variational import emissions, recursions
from echoic.models.hmm.variational.emissions import NormalWishart
from echoic.models.hmm.variational.recursions import Chain, advance
from echoic.models.hmm.variational.seeding import initial_states

MOST_STATES = (1024, 1024, 64)
MOST_FEATURES = 256
LARGEST_VALUE = 1e50
CONCENTRATION = 2.0
"""The total of the Dirichlet prior over a context's successors. Each one's part stays above 0.05."""

Sequences = ArrayLike | Sequence[ArrayLike]


class Data(NamedTuple):
    """Checked sequences laid end to end, with the prior that all fits to them share."""

    vectors: Floats
    ends: Integers
    prior: NormalWishart

    @classmethod
    def of(cls, sequences: "Sequences | Data") -> "Data":
        if isinstance(sequences, Data):
            return sequences
        vectors, ends = _joined(sequences)
        return cls(vectors, ends, emissions.default_prior(vectors))


class Hints(NamedTuple):
    """What labels say about a fit: for each sound, a first state and the states that it cannot be."""

    states: Integers
    forbidden: NDArray[np.bool_]


class VariationalHMM:
    """An HMM with Gaussian emissions, as in Katahira, Suzuki, Okanoya and Okada (2011).

    Order 0 is a mixture. A sequence is an array with a row for each sound, and `fit` takes one or a list.

    >>> song = np.tile([[1.0], [5.0], [9.0]], (30, 1)) + np.random.default_rng(0).normal(0, 0.3, (90, 1))
    >>> hmm = VariationalHMM(states=3).fit(song)
    >>> hmm.means[hmm.viterbi(song[:4]), 0].round().tolist()
    [1.0, 5.0, 9.0, 1.0]
    """

    def __init__(self, states: int, order: int = 1, *, seed: int = 0) -> None:
        check_integer("order", order, 0, 2)
        check_integer("states", states, 1, MOST_STATES[order])
        check_integer("seed", seed, 0, 2**63)
        self.states, self.order, self.seed = int(states), int(order), int(seed)
        self.bounds: list[float] = []
        """The lower bound on the log marginal likelihood at each iteration, in nats."""

    def __repr__(self) -> str:
        return f"VariationalHMM(states={self.states}, order={self.order}, seed={self.seed})"

    def fit(
        self,
        sequences: Sequences | Data,
        *,
        iterations: int = 200,
        tolerance: float = 1e-4,
        hints: Hints | None = None,
    ) -> Self:
        """Iterate until the bound gains less than `tolerance` for each sound."""
        check_integer("iterations", iterations, 1, 10**6)
        data = Data.of(sequences)
        shape, targets = recursions.chain_layout(self.states, self.order)
        rng = np.random.default_rng(self.seed)
        first_guess = hints.states if hints else initial_states(data.vectors, data.prior, self.states, rng)
        posteriors, counts = np.eye(self.states)[first_guess], np.zeros(shape)
        pseudocount = max(CONCENTRATION / self.states, 0.05)
        self.bounds = []
        for _ in range(iterations):
            totals = counts + pseudocount
            belief = emissions.posterior(data.prior, emissions.weighted_moments(data.vectors, posteriors))
            densities, emission_cost = emissions.expected_densities(belief, data.prior)
            weights, transition_cost = _expected_transitions(counts, pseudocount)
            log_densities = emissions.log_densities(densities, data.vectors)
            if hints:
                log_densities[hints.forbidden] = -np.inf
            posteriors, counts, evidence = recursions.smooth(
                Chain(weights, targets), log_densities, data.ends
            )
            self.bounds.append(evidence - emission_cost - transition_cost)
            if len(self.bounds) > 2 and self.bounds[-1] - self.bounds[-2] < tolerance * len(data.vectors):
                break
        self.assignments: Integers = posteriors.argmax(axis=1)
        self._chain = Chain(totals / totals.sum(axis=2, keepdims=True), targets)
        self._densities = emissions.plug_in_densities(belief)
        self.covariances: Floats = belief.scatters / belief.freedoms[:, None, None]
        self.means: Floats = belief.means
        self.new_sequence()
        return self

    @property
    def lower_bound(self) -> float:
        self._require_fit()
        return self.bounds[-1]

    @property
    def transitions(self) -> Floats:
        """Probabilities, indexed by the last `order` states, oldest first, and then by the next one."""
        self._require_fit()
        table = self._chain.transitions
        return (table[0, 0], table[0, :-1], table[:-1, :-1].transpose(1, 0, 2))[self.order].copy()

    def log_likelihood(self, sequences: Sequences) -> float:
        """In nats, at the posterior's expected parameters."""
        return recursions.smooth(self._chain, *self._log_densities(sequences))[2]

    def filter(self, sequence: ArrayLike) -> Floats:
        """Each state's probability at each sound, given the sounds so far."""
        log_densities, _ = self._log_densities(sequence)
        groups, width, states = self._chain.transitions.shape
        beliefs = np.empty((len(log_densities) + 1, groups * width))
        joints = np.empty((len(log_densities), groups, states))
        recursions.forward(self._chain, log_densities, beliefs, joints)
        return np.asarray(joints.sum(axis=1))

    def smooth(self, sequence: ArrayLike) -> Floats:
        """Each state's probability at each sound, given the whole sequence."""
        log_densities, ends = self._log_densities(sequence)
        return recursions.smooth(self._chain, log_densities, ends)[0]

    def viterbi(self, sequence: ArrayLike) -> Integers:
        """The most probable sequence of states."""
        log_densities, _ = self._log_densities(sequence)
        return recursions.viterbi(self._chain, log_densities)

    def new_sequence(self) -> None:
        """End the context of `update`."""
        self._require_fit()
        self._belief = recursions.start_belief(self._chain)

    def update(self, vector: ArrayLike) -> Floats:
        """`filter`, one sound at a time."""
        self._require_fit()
        values = np.array(vector, np.float64).ravel()
        if len(posterior := _filter_step(*self._chain, *self._densities, self._belief, values)):
            return posterior
        raise InputError(f"the HMM needs a vector of {self.means.shape[1]} finite values")

    def sample(self, length: int, seed: int = 0) -> tuple[Floats, Integers]:
        """A new sequence, and its states."""
        self._require_fit()
        rng = np.random.default_rng(seed)
        cumulative = self._chain.transitions.cumsum(axis=2)[:, :, :-1]
        groups, width, _ = cumulative.shape
        path, context = np.empty(length, np.int64), groups * width - 1
        for step, chance in enumerate(rng.random(length)):
            path[step] = np.searchsorted(cumulative[divmod(context, width)], chance)
            context = int(self._chain.targets[context // width, path[step]])
        vectors = rng.standard_normal((length, self.means.shape[1]))
        for state, factor in enumerate(np.linalg.cholesky(self.covariances)):
            vectors[path == state] = self.means[state] + vectors[path == state] @ factor.T
        return vectors, path

    def _log_densities(self, sequences: Sequences) -> tuple[Floats, Integers]:
        self._require_fit()
        vectors, ends = _joined(sequences)
        if vectors.shape[1] != self.means.shape[1]:
            raise InputError(f"the HMM was fitted to {self.means.shape[1]} features, not {vectors.shape[1]}")
        return emissions.log_densities(self._densities, vectors), ends

    def _require_fit(self) -> None:
        if not self.bounds:
            raise InputError("the HMM has not been fitted: call fit first")


@kernel
def _filter_step(
    transitions: Floats,
    targets: Integers,
    means: Floats,
    whiteners: Floats,
    constants: Floats,
    belief: Floats,
    vector: Floats,
) -> Floats:
    """Takes the arrays one by one, as Numba is slow to recognise a tuple. Empty if the vector is unfit."""
    if len(vector) != means.shape[1] or not np.abs(vector).sum() < LARGEST_VALUE:
        return np.empty(0)
    log_densities = constants.copy()
    for state in range(len(means)):
        log_densities[state] -= 0.5 * squared_distance(whiteners[state], means[state], vector)
    joint = np.empty(targets.shape)
    advance(Chain(transitions, targets), belief.copy(), log_densities, joint, belief)
    for group in range(1, len(joint)):
        for state in range(len(means)):
            joint[0, state] += joint[group, state]
    return np.asarray(joint[0])


def _expected_transitions(counts: Floats, pseudocount: float) -> tuple[Floats, float]:
    """exp E[log probability] under each context's Dirichlet, and their divergence from the prior."""
    totals = counts + pseudocount
    sums = totals.sum(axis=2, keepdims=True)
    expected = digamma(totals) - digamma(sums)
    cost = (gammaln(sums) - gammaln(pseudocount * counts.shape[2])).sum()
    cost += (counts * expected - gammaln(totals) + gammaln(pseudocount)).sum()
    return np.exp(expected), float(cost)


def _joined(sequences: Sequences) -> tuple[Floats, Integers]:
    try:
        several = isinstance(sequences, list | tuple) and len(sequences) and np.ndim(sequences[0]) == 2
        parts = [np.asarray(part, np.float64) for part in (sequences if several else [sequences])]  # type: ignore[union-attr]
        vectors = np.concatenate(parts)
    except (TypeError, ValueError) as error:
        raise InputError(f"sequences must be arrays of numbers with the same features: {error}") from None
    if vectors.ndim != 2 or not len(vectors) or not 1 <= vectors.shape[1] <= MOST_FEATURES:
        raise InputError(
            f"a sequence needs a row for each sound, and 1 to {MOST_FEATURES} features as columns"
        )
    if not np.all(np.abs(vectors) < LARGEST_VALUE):
        raise InputError("features must be finite")
    return np.ascontiguousarray(vectors), np.cumsum([len(part) for part in parts])

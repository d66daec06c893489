"""PPM-Decay gives the numbers that the equations and R's `ppm` give."""

import doctest
import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from echoic.errors import InputError, SettingsError
from echoic.models import noise, vector_math
from echoic.models.ppm_decay import PPMDecay
from echoic.models.ppm_decay import model as model_module
from support.ppm_decay_cases import PAPER_MODEL, THREE_PHASES, random_parameters, random_stream
from support.shared_data import SHARED, needs_shared
from tests.models.naive_ppm_decay import DEFAULTS, NaivePPMDecay


@needs_shared
def test_matches_the_reference():
    cases = [json.loads(line) for line in (SHARED / "reference/ppm-decay.jsonl").read_text().splitlines()]
    assert len(cases) == 120
    for case in cases:
        whole, stepwise = PPMDecay(**case["parameters"]), PPMDecay(**case["parameters"])
        for sequence in case["sequences"]:
            result = whole.model_sequence(sequence["symbols"], sequence["times"])
            for name in ("information_content", "entropy", "model_order"):
                assert_allclose(getattr(result, name), sequence[name], rtol=0, atol=1e-7)
            stepwise.model_sequence(sequence["symbols"][:-1], sequence["times"][:-1])
            last_time = sequence["times"][-1]
            assert_allclose(stepwise.predict(last_time), sequence["last_distribution"], rtol=0, atol=1e-8)
            stepwise.learn(sequence["symbols"][-1], last_time)


@pytest.mark.parametrize("seed", range(60))
def test_matches_the_equations(seed):
    rng = np.random.default_rng(seed)
    parameters, size = random_parameters(rng), int(rng.integers(1, 7))
    model, naive = PPMDecay(size, **parameters), NaivePPMDecay(size, **parameters)
    for symbol, time in zip(*random_stream(rng, 150, size), strict=True):
        if rng.random() < 0.03:
            model.new_sequence()
            naive.new_sequence()
        if rng.random() < 0.03:
            naive.alphabet_size += 1
            model.grow(naive.alphabet_size)
        if rng.random() < 0.1:
            assert_allclose(model.predict(time + 2), naive.predict(time + 2), rtol=1e-9)
        expected = naive.predict(time)
        assert_allclose(model.predict(time), expected, rtol=1e-9)
        information = -math.log2(expected[symbol])
        assert model.update(symbol, time) == pytest.approx(
            (information, information, -expected @ np.log2(expected), naive.top_order(time)), abs=1e-9
        )
        naive.learn(symbol, time)


def test_defaults_are_those_of_r():
    assert PPMDecay(2).parameters._asdict().items() >= DEFAULTS.items()


def test_docstring_example():
    results = doctest.testmod(model_module)
    assert results.attempted and not results.failed


def test_noise_is_half_normal_to_the_tail():
    by_position = np.empty((10_000, 400))
    for position, row in enumerate(by_position):
        noise.fill_half_normal(row, len(row), np.uint64(1), position)
    draws = by_position.ravel()
    edges = np.append(np.arange(0, 4.5, 0.05), np.inf)
    expected = np.diff(stats.halfnorm.cdf(edges)) * len(draws)
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > 0.001
    for neighbour_pair_or_next_position in (1, 200, 400):
        lagged = np.roll(draws, neighbour_pair_or_next_position)
        assert abs(np.corrcoef(draws, lagged)[0, 1]) < 0.002


def test_logarithm_and_sine_are_accurate_to_rounding():
    numbers = np.concatenate([np.geomspace(1e-300, 1, 1000), np.linspace(0.5, 2, 1001)])
    assert_allclose([vector_math.log2(x) for x in numbers], np.log2(numbers), rtol=1e-15)
    angles = np.linspace(-math.pi / 4, math.pi / 4, 1001)
    assert_allclose([vector_math.small_sine(x) for x in angles], np.sin(angles), rtol=1e-15)


def test_noisy_predictions_are_distributed_as_the_equations_say():
    symbols, times, runs = [0, 1, 2, 0, 1], [0, 0.1, 0.2, 0.3, 0.4], 1500
    naive = NaivePPMDecay(5, **PAPER_MODEL)
    for symbol, time in zip(symbols, times, strict=True):
        naive.learn(symbol, time)
    ours = []
    for seed in range(runs):
        model = PPMDecay(5, seed=seed, **PAPER_MODEL)
        model.model_sequence(symbols, times)
        ours.append(model.predict(0.5))
    theirs = [naive.predict(0.5) for _ in range(runs)]
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 0.001


def test_every_way_of_calling_gives_the_same_noisy_numbers():
    symbols, times = random_stream(np.random.default_rng(0), 2000, 20)
    whole = PPMDecay(20, **PAPER_MODEL).model_sequence(symbols, times)
    stepwise, apart = PPMDecay(20, **PAPER_MODEL), PPMDecay(20, **PAPER_MODEL)
    for index, (symbol, time) in enumerate(zip(symbols, times, strict=True)):
        assert stepwise.update(symbol, time) == tuple(column[index] for column in whole[:4])
        distribution = apart.predict(time)
        apart.learn(symbol, time)
        assert -math.log2(distribution[symbol]) == pytest.approx(whole.information_content[index])
        assert -distribution @ np.log2(distribution) == pytest.approx(whole.entropy[index])


def test_the_seed_changes_only_the_noise():
    stream = random_stream(np.random.default_rng(0), 300, 20)
    first, second = (PPMDecay(20, seed=seed, **PAPER_MODEL).model_sequence(*stream) for seed in (0, 1))
    quiet = PPMDecay(20, **PAPER_MODEL | {"noise": 0}).model_sequence(*stream)
    assert not np.allclose(first.information_content, second.information_content)
    assert_array_equal(first.information_content_noise_free, quiet.information_content)
    assert_array_equal(second.information_content_noise_free, quiet.information_content)


def test_reset_forgets_and_reseeds():
    stream = random_stream(np.random.default_rng(0), 1000, 20)
    model = PPMDecay(20, **PAPER_MODEL)
    first = model.model_sequence(*stream)
    model.reset()
    assert (model.contexts, model.last_time) == (0, None)
    assert_array_equal(model.model_sequence(*stream)[:4], first[:4])


def test_a_long_silence_leaves_no_trace():
    parameters = THREE_PHASES | {"ltm_asymptote": 0, "stm_weight": 1e6}
    rng = np.random.default_rng(0)
    model = PPMDecay(4, **parameters)
    model.model_sequence(*random_stream(rng, 500, 4))
    later = random_stream(rng, 100, 4, start=1e12)
    assert_array_equal(model.predict(1e12), np.full(4, 0.25))
    fresh = PPMDecay(4, **parameters).model_sequence(*later)
    assert_allclose(model.model_sequence(*later)[:4], fresh[:4], atol=1e-9)


def test_information_stays_finite_when_the_escape_probability_underflows():
    model = PPMDecay(2, order_bound=100, ltm_half_life=math.inf)
    model.model_sequence(np.zeros(5000, int), np.arange(5000))
    assert 900 < model.update(1, 5000).information_content < 1000


def test_a_large_alphabet_matches_the_equations():
    model, naive = PPMDecay(5000, order_bound=2), NaivePPMDecay(5000, order_bound=2)
    for time, symbol in enumerate([4999, 7, 300, 4999, 7]):
        expected = naive.predict(time)
        assert model.update(symbol, time).entropy == pytest.approx(-expected @ np.log2(expected))
        naive.learn(symbol, time)
    assert model.contexts == len(naive.ends)


@pytest.mark.parametrize(
    "parameters",
    [
        {"alphabet_size": 0},
        {"alphabet_size": 2.5},
        {"order_bound": -1},
        {"ltm_half_life": 0},
        {"ltm_half_life": math.nan},
        {"ltm_weight": 2},
        {"ltm_weight": 0},
        {"ltm_asymptote": 1.5},
        {"noise": -1},
        {"noise": "1"},
        {"stm_duration": math.inf},
        {"buffer_length_items": -1},
        {"only_learn_from_buffer": True},
        {"only_predict_from_buffer": "no"},
        {"seed": -1},
        {"max_contexts": 5},
        {"max_pending": 0},
    ],
    ids=str,
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(SettingsError, match=next(iter(parameters))):
        PPMDecay(**{"alphabet_size": 3} | parameters)


def test_the_alphabet_cannot_shrink():
    with pytest.raises(SettingsError, match="alphabet_size"):
        PPMDecay(3).grow(2)


@pytest.mark.parametrize(
    ("symbol", "time"),
    [(-1, 9), (3, 9), (0.5, 9), (math.nan, 9), ("a", 9), (0, 1), (0, math.nan), (0, math.inf), (0, None)],
)
def test_bad_input_leaves_the_model_unharmed(symbol, time):
    model, untouched = PPMDecay(3, noise=0.5), PPMDecay(3, noise=0.5)
    for each in (model, untouched):
        each.model_sequence([0, 1, 0], [0, 1, 2])
    for call in (model.update, model.learn, lambda s, t: model.model_sequence([0, s, 0], [2, t, 10])):
        with pytest.raises(InputError):
            call(symbol, time)
    assert model.update(1, 2) == untouched.update(1, 2)


def test_sequences_of_the_wrong_shape_are_refused_and_empty_ones_are_not():
    for symbols, times in [([0, 1], [0]), ([[0]], [[0]]), (0, 0)]:
        with pytest.raises(InputError):
            PPMDecay(3).model_sequence(symbols, times)
    assert len(PPMDecay(3).model_sequence([], []).entropy) == 0

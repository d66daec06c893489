"""PPM-Decay's memory stays bounded, and survives being saved."""

import io
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from echoic.errors import InputError
from echoic.models.ppm_decay import PPMDecay
from support.ppm_decay_cases import PAPER_MODEL, THREE_PHASES, random_parameters, random_stream
from tests.models.naive_ppm_decay import NaivePPMDecay


def updates(model, symbols, times):
    return np.array([model.update(symbol, time) for symbol, time in zip(symbols, times, strict=True)])


def through_a_file(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return np.load(file, allow_pickle=False)


@pytest.mark.parametrize(
    "parameters",
    [{"ltm_half_life": 0.2}, {"stm_duration": 200, "ltm_weight": 0.1}, THREE_PHASES | {"buffer_weight": 0}],
)
def test_growing_and_dropping_what_has_faded_change_no_result(parameters):
    parameters = parameters | {"order_bound": 5}
    model, naive = PPMDecay(8, **parameters), NaivePPMDecay(8, **parameters)
    for index, (symbol, time) in enumerate(
        zip(*random_stream(np.random.default_rng(0), 2000, 8), strict=True)
    ):
        result = model.update(symbol, time)
        if index % 20 == 0:
            assert result.information_content == pytest.approx(
                -np.log2(naive.predict(time)[symbol]), abs=1e-9
            )
        naive.learn(symbol, time)
    assert (model.evictions, model.overflows) == (0, 0)
    assert (model.contexts < len(naive.ends)) == (parameters.get("ltm_half_life") == 0.2)


def test_exact_up_to_the_cap_and_counting_beyond_it():
    stream = random_stream(np.random.default_rng(0), 400, 10)
    free = PPMDecay(10, order_bound=3, ltm_half_life=1e80)
    expected = free.model_sequence(*stream)
    just_fits = PPMDecay(10, order_bound=3, ltm_half_life=1e80, max_contexts=free.contexts)
    assert_array_equal(just_fits.model_sequence(*stream)[:4], expected[:4])
    assert just_fits.evictions == 0

    too_small = PPMDecay(10, order_bound=3, ltm_half_life=1e80, max_contexts=free.contexts - 1)
    too_small.model_sequence(*stream)
    assert too_small.evictions > 0
    assert too_small.contexts + too_small.evictions >= free.contexts


def test_eviction_spares_the_heavy():
    model = PPMDecay(50, order_bound=3, ltm_half_life=1e80, max_contexts=300)
    model.model_sequence([0, 1, 2, 3] * 100, np.zeros(400))
    model.model_sequence(np.random.default_rng(0).integers(4, 50, 1000), np.zeros(1000))
    assert model.evictions > 1000
    assert model.model_sequence([0, 1, 2, 3], np.zeros(4)).information_content[-1] < 0.001


@pytest.mark.parametrize("seed", range(20))
def test_the_tightest_caps_still_give_distributions(seed):
    rng = np.random.default_rng(seed)
    parameters = random_parameters(rng)
    cap = (parameters["order_bound"] + 1) ** 2
    model = PPMDecay(6, max_contexts=cap, max_pending=int(rng.integers(1, 9)), **parameters)
    for symbol, time in zip(*random_stream(rng, 200, 6), strict=True):
        distribution = model.predict(time)
        assert distribution.sum() == pytest.approx(1)
        assert model.update(symbol, time).information_content == pytest.approx(-np.log2(distribution[symbol]))
        assert model.contexts <= cap


def test_pending_observations_beyond_their_cap_become_long_term_and_are_counted():
    model = PPMDecay(2, order_bound=0, stm_duration=100, ltm_weight=0.5, max_pending=10)
    model.model_sequence(np.zeros(31, int), np.zeros(31))
    assert model.overflows == 20
    weight = 10 * 1 + 21 * 0.5
    assert model.predict(0)[1] == pytest.approx((1 / 3) / (weight + 2 / 3))


@pytest.mark.parametrize(
    "parameters", [PAPER_MODEL, {"order_bound": 4, "stm_duration": 1e9, "max_contexts": 9999}]
)
def test_memory_is_flat(parameters):
    rng = np.random.default_rng(0)
    model = PPMDecay(20, **parameters)
    model.model_sequence(rng.integers(20, size=2000), np.zeros(2000))
    held = []
    tracemalloc.start()
    for block in range(6):
        model.model_sequence(rng.integers(20, size=50_000), 0.05 * (np.arange(50_000) + 50_000 * block))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.02 * held[0] < 5e6


@pytest.mark.parametrize("seed", range(30))
def test_a_restored_model_goes_on_as_the_original(seed):
    rng = np.random.default_rng(seed)
    parameters = random_parameters(rng) | {"noise": rng.choice([0, 0.5]), "seed": seed}
    original, restored = PPMDecay(6, **parameters), PPMDecay(2, **parameters)
    original.model_sequence(*random_stream(rng, rng.choice([0, 2, 700]), 6))
    restored.restore(through_a_file(original.state()))
    assert (restored.alphabet_size, restored.contexts) == (6, original.contexts)
    later = random_stream(rng, 100, 6, start=original.last_time or 0)
    assert_allclose(restored.predict(later[1][0]), original.predict(later[1][0]), rtol=1e-9)
    assert_allclose(updates(restored, *later), updates(original, *later), atol=1e-9)


def test_a_shifted_model_goes_on_from_time_zero():
    rng = np.random.default_rng(0)
    original, shifted = PPMDecay(5, **THREE_PHASES), PPMDecay(5, **THREE_PHASES)
    original.model_sequence(*random_stream(rng, 200, 5, start=86_400))
    resumed_at = original.last_time + 0.5
    shifted.restore(original.state())
    shifted.shift_time(-resumed_at)
    assert shifted.last_time == -0.5
    symbols, times = random_stream(rng, 100, 5)
    assert_allclose(
        updates(shifted, symbols, times), updates(original, symbols, times + resumed_at), atol=1e-9
    )
    with pytest.raises(InputError):
        shifted.shift_time(np.nan)


@pytest.fixture
def fitted():
    model = PPMDecay(5, **THREE_PHASES)
    model.model_sequence(np.random.default_rng(0).integers(5, size=200), np.arange(200) / 4)
    return model


def test_a_damaged_state_is_refused_and_harms_nothing(fitted):
    state, expected = fitted.state(), fitted.predict(60)
    damaged = [state | {"ngram_symbol": np.zeros_like(state["ngram_symbol"])}]
    damaged += [
        state | {name: state[name][::-1]} for name in ("ngram_prefix", "context_ngram", "pending_began")
    ]
    for name, array in state.items():
        damaged.append({other: value for other, value in state.items() if other != name})
        damaged.append(state | {name: array[..., None]})
        damaged.append(state | {name: np.full(array.shape, np.nan if array.dtype.kind == "f" else -2)})
    for each in damaged:
        with pytest.raises(InputError):
            fitted.restore(each)
    assert_array_equal(fitted.predict(60), expected)


@pytest.mark.parametrize("different", [{"ltm_half_life": 1}, {"order_bound": 2}, {"max_contexts": 20}])
def test_a_state_from_other_settings_is_refused(fitted, different):
    with pytest.raises(InputError, match=next(iter(different))):
        PPMDecay(5, **THREE_PHASES | different).restore(fitted.state())

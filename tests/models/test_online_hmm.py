import numpy as np
import pytest
from scipy import stats

from echoic.config.hmm import HMMSettings
from echoic.errors import InputError
from echoic.models.hmm import chain, emissions
from echoic.models.hmm.naming import label_name
from echoic.models.hmm.online import OnlineHMM


def pitch_model(**settings):
    return OnlineHMM(HMMSettings(**settings), np.array([0.15]))


def hear(hmm, pitches, learn=True):
    return [hmm.update([pitch], learn) for pitch in pitches]


def test_emissions_match_the_equations():
    rng = np.random.default_rng(0)
    vectors, weights = rng.normal(size=(20, 3)), 0.9 ** np.arange(19, -1, -1)
    moments = emissions.Moments.empty(1, 3)
    for vector in vectors:
        emissions.observe(moments, 0, vector, 1.0, 0.9)
    mean, scatter, whitener = moments.means[0], moments.scatters[0], np.empty((3, 3))
    np.testing.assert_allclose(mean, np.average(vectors, axis=0, weights=weights))
    np.testing.assert_allclose(scatter, weights.sum() * np.cov(vectors.T, aweights=weights, ddof=0))
    width = emissions.whiten(scatter, whitener)
    density = emissions.log_student(emissions.squared_distance(whitener, mean, vectors[0]), width, 3, 7.0)
    assert density == pytest.approx(stats.multivariate_t(mean, scatter, df=7).logpdf(vectors[0]))


def test_the_chain_matches_the_equations():
    rng = np.random.default_rng(0)
    belief, transitions, densities = rng.dirichlet([1] * 4), rng.dirichlet([1] * 3, 4), rng.random(3)
    prediction, posterior, counts = np.empty(3), np.empty(3), np.zeros((4, 3))
    chain.predict(belief, transitions, prediction)
    evidence = chain.condition(prediction, np.log(densities) - 5000, posterior)
    chain.count_arrivals(counts, belief, transitions, 1, 1.0)
    joint = belief[:, None] * transitions * densities
    assert evidence + 5000 == pytest.approx(np.log(joint.sum()))
    np.testing.assert_allclose(posterior, joint.sum(0) / joint.sum())
    np.testing.assert_allclose(counts[:, 1], joint[:, 1] / joint[:, 1].sum())


def test_a_hundred_exact_pitches_keep_their_states():
    pitches = np.random.default_rng(0).integers(20, 120, 5000)
    states = [r.state for r in hear(pitch_model(), pitches)]
    assert len(set(zip(pitches, states, strict=True))) == len(set(states)) == 100


def test_a_broken_pattern_surprises_the_sequence_only():
    hmm = pitch_model()
    usual = hear(hmm, [60, 64, 67] * 50)[-1]
    odd = hmm.update([64])
    assert odd.sequence_surprise > usual.sequence_surprise + 4
    assert odd.acoustic_surprise == pytest.approx(usual.acoustic_surprise, abs=0.1)
    hmm.new_sequence()
    assert hmm.update([64]).sequence_surprise < 3


def test_a_drifting_sound_keeps_its_label():
    pitches = np.linspace(60, 63, 10_000) + np.random.default_rng(0).normal(0, 0.1, 10_000)
    assert {r.label for r in hear(pitch_model(), pitches)} == {"a"}


def test_one_off_noises_do_not_use_up_the_cap():
    hmm = pitch_model(max_states=6)
    for noise in range(100, 400, 3):
        assert [r.label for r in hear(hmm, [60, 64, 60, 64, noise])[:2]] == ["a", "b"]
    assert len({r.label for r in hear(hmm, [30, 30, 90, 30, 95, 30]) if r.label not in "ab"}) == 3


def test_extreme_values_stay_finite_and_nan_is_refused():
    hmm = pitch_model(max_states=1)
    assert np.isfinite([r[:5] for r in hear(hmm, [0, 1e308, -1e308, 1e-308])]).all()
    with pytest.raises(InputError):
        hmm.update([np.nan])


def test_nothing_is_learned_while_learning_is_off():
    hmm = pitch_model()
    hear(hmm, [60, 64])
    before = hmm.state()
    assert [r.label for r in hear(hmm, [64, 80], learn=False)] == ["b", "-"]
    assert all(np.array_equal(before[k], v) for k, v in hmm.state().items() if k != "belief")


def test_restoring_goes_on_exactly_and_resetting_starts_afresh():
    pitches = np.random.default_rng(0).normal(60, 2, 200)
    first, second = pitch_model(), pitch_model()
    fresh = hear(first, pitches)
    second.restore(first.state())
    assert hear(second, pitches) == hear(first, pitches)
    first.reset()
    assert hear(first, pitches) == fresh


@pytest.mark.parametrize("name", ["whitening", "weights", "means", "scatters", "usage", "counts", "belief"])
def test_a_damaged_state_is_refused(name):
    hmm = pitch_model()
    hear(hmm, [60, 64])
    state = hmm.state()
    for damaged in (state[name][1:], state[name] * np.nan, state[name].astype(str), state[name] - 1e99):
        with pytest.raises(InputError):
            pitch_model().restore({**state, name: damaged})


def test_label_names():
    assert [label_name(n) for n in (0, 25, 26, 701, 702)] == ["a", "z", "aa", "zz", "aaa"]


def test_two_sounds_taken_for_one_are_split():
    hmm = pitch_model(novelty=100)
    labels = [r.label for r in hear(hmm, [60, 60, 60.75] * 60)]
    assert labels[:3] == ["a", "a", "a"]
    assert labels[-3:] == ["a", "a", "b"]

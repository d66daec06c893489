"""What every model and every segmenter must do."""

import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import echoic
from echoic.stream.segment.registry import KINDS
from support.inputs import melody_audio, write_table
from support.synthetic_song import sing

RATE = 48000
SYMBOLS = np.random.default_rng(0).integers(4, size=200)


class Learner(NamedTuple):
    make: object
    step: object


LEARNERS = {
    "PPM": Learner(lambda: echoic.PPM(4, escape="a"), lambda model, place: model.update(SYMBOLS[place])),
    "PPMDecay": Learner(
        lambda: echoic.PPMDecay(4, noise=0.5, seed=3),
        lambda model, place: model.update(SYMBOLS[place], place),
    ),
    "OnlineHMM": Learner(
        lambda: echoic.OnlineHMM(echoic.HMMSettings(), np.array([0.1])),
        lambda model, place: model.update(SYMBOLS[place : place + 1])[:-1],
    ),
    "MannWhitney": Learner(
        lambda: echoic.MannWhitney(window=50),
        lambda model, place: (model.probe(SYMBOLS[place]), model.statistic),
    ),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]


def steps(learner, model, places):
    return np.array([learner.step(model, place) for place in places], float)


def test_a_model_is_repeatable_also_after_a_reset(learner):
    model = learner.make()
    first = steps(learner, model, range(100))
    model.reset()
    assert_equal(steps(learner, model, range(100)), first)
    assert_equal(steps(learner, learner.make(), range(100)), first)


def test_a_model_goes_on_from_its_state_which_is_a_plain_copy(learner, tmp_path):
    model, twin = learner.make(), learner.make()
    steps(learner, model, range(100))
    state = model.state()
    expected = steps(learner, model, range(100, 200))
    np.savez(tmp_path / "state.npz", allow_pickle=False, **state)
    twin.restore(np.load(tmp_path / "state.npz"))
    assert_allclose(steps(learner, twin, range(100, 200)), expected, atol=1e-9)


def test_a_model_refuses_an_empty_state(learner):
    with pytest.raises(echoic.EchoicError, match="cannot be restored"):
        learner.make().restore({})


@pytest.mark.parametrize("name", ["PPM", "PPMDecay"])
def test_a_sequence_model_is_saved_whole_and_leaves_its_input_alone(name, tmp_path):
    model, symbols, times = LEARNERS[name].make(), SYMBOLS.copy(), np.arange(200.0)
    model.model_sequence(symbols, times)
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    assert repr(loaded) == repr(model) == repr(eval(repr(model), vars(echoic) | {name: type(model)}))
    assert_allclose(loaded.predict(200), model.predict(200))
    assert_equal((symbols, times), (SYMBOLS, np.arange(200.0)))


def test_the_variational_hmm_follows_its_seed_and_leaves_its_input_alone():
    vectors = SYMBOLS[:, None] + np.random.default_rng(1).normal(0, 0.1, (200, 1))
    kept = vectors.copy()
    first, again = (echoic.VariationalHMM(4, seed=2).fit(vectors) for _ in range(2))
    assert first.bounds == again.bounds
    assert repr(first) == "VariationalHMM(states=4, order=1, seed=2)"
    assert_equal(vectors, kept)


def test_every_model_says_what_it_is(learner):
    model = learner.make()
    assert repr(model).lstrip("<").startswith(type(model).__name__)
    assert "0x" not in repr(model)


def test_fitted_models_are_saved_whole(bird, tmp_path):
    table = write_table(tmp_path / "tune.csv", [(place, place + 0.5, "ab"[place % 2]) for place in range(9)])
    for model, text in (
        (echoic.FittedModel.load(bird), "<FittedModel of 288 syllables, labelled a b c d>"),
        (echoic.fit(table, echoic.load_settings("midi")), "<CorpusModel of 9 sounds in 1 pieces>"),
    ):
        model.save(tmp_path / "first")
        type(model).load(tmp_path / "first").save(tmp_path / "second")
        assert_equal(*(dict(np.load(tmp_path / name)) for name in ("first", "second")))
        assert repr(echoic.load_model(tmp_path / "second")) == text


@pytest.fixture(params=["tones", "music", "birdsong", "ear", "claps"])
def cutter(request, monkeypatch, bird):
    """A way to make a segmenter, and a sound that it cuts up."""
    if request.param == "ear":
        model = echoic.FittedModel.load(bird)
        settings = model.applied_to(echoic.load_settings("birdsong"))
        return lambda: model.segmenter(settings, RATE), sing("abca", RATE).samples
    if request.param == "claps":
        kinds = []
        monkeypatch.setattr(echoic, "register", kinds.append)
        runpy.run_path(str(Path(__file__).parents[1] / "examples/claps.py"))
        kind, settings = kinds[0], kinds[0].settings(preset="claps")
    else:
        kind, settings = KINDS[request.param], echoic.load_settings(request.param)
    samples = sing("abca", RATE).samples if kind.is_song else melody_audio([60, 67, 72], RATE, gap=0.1)
    return lambda: kind.segmenter(settings, RATE), samples


def reports(segmenter, samples, block=10**9):
    found = [
        report for at in range(0, len(samples), block) for report in segmenter.push(samples[at : at + block])
    ]
    return found + list(segmenter.interrupt(0))


def test_a_segmenter_starts_each_sound_once_and_leaves_its_input_alone(cutter):
    make, samples = cutter
    given, segmenter = samples.copy(), make()
    found = [
        report for report in reports(segmenter, given) if isinstance(report, echoic.Start | echoic.Sound)
    ]
    assert len(found) >= 6
    assert [type(report) for report in found] == [echoic.Start, echoic.Sound] * (len(found) // 2)
    for start, sound in zip(found[::2], found[1::2], strict=True):
        assert start.onset == sound.onset <= start.decided <= sound.decided
        assert np.isfinite(list(sound.features.values())).all()
        assert sound.vector is None or sound.vector.shape == segmenter.spread.shape
    assert_equal(given, samples)


def test_a_segmenter_ignores_the_size_of_blocks(cutter):
    make, samples = cutter
    assert_equal(reports(make(), samples, 61), reports(make(), samples))


def test_a_segmenter_counts_lost_samples_and_hands_its_state_on(cutter):
    make, samples = cutter
    first, second = make(), make()
    expected = [report.onset + 2 for report in reports(first, samples) if isinstance(report, echoic.Sound)]
    second.restore(first.state())
    second.interrupt(2 * RATE)
    found = [report.onset for report in reports(second, samples) if isinstance(report, echoic.Sound)]
    assert found == pytest.approx(expected, abs=0.02)
    assert_allclose(
        *(np.hstack([0, *segmenter.state().values()]) for segmenter in (first, second)), atol=0.01
    )

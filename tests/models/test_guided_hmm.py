import numpy as np
import pytest

from echoic import HMMSettings
from echoic.models.hmm.guided import GuidedHMM
from echoic.models.hmm.snapshot import snapshot_of_examples

SIZE = 30
MEANS = dict(zip("abx", np.random.default_rng(0).normal(0, 3, (3, SIZE)), strict=True))
MEANS["B"] = MEANS["b"] + 1.6


@pytest.fixture
def hmm():
    states = np.arange(200) % 2
    vectors = np.array([MEANS["ab"[state]] for state in states]) + np.random.default_rng(1).normal(
        size=(200, SIZE)
    )
    guided = GuidedHMM(HMMSettings(), np.ones(SIZE), "ab")
    guided.restore(snapshot_of_examples(vectors, states, 1 - states, ["a", "b"], np.eye(SIZE), 300))
    return guided


def labels(hmm, sung, given, noise=1.0):
    rng = np.random.default_rng(2)
    pairs = zip(sung, given, strict=True)
    return "".join(
        hmm.hear(MEANS[true] + rng.normal(0, noise, SIZE), name.strip("?") or None, True).label
        for true, name in pairs
    )


def test_a_new_type_that_the_ear_takes_for_a_known_one_gets_its_own_label(hmm):
    assert labels(hmm, "abB" * 20, "abb" * 20) == "abb" * 7 + "abc" * 13


def test_a_known_type_that_has_changed_keeps_its_label(hmm):
    assert labels(hmm, "ab" * 10 + "aB" * 60, "ab" * 70) == "ab" * 70


def test_a_changed_room_makes_no_new_type(hmm):
    assert labels(hmm, "abB" * 40, "abb" * 40, noise=1.6) == "abb" * 40


def test_a_stranger_never_gets_a_known_label_and_is_named_once_it_recurs(hmm):
    assert labels(hmm, "a" + "x" * 8, "?" * 9) == "------ccc"

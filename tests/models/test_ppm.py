import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from echoic import PPM, EchoicError, PPMDecay
from support.shared_data import SHARED, needs_shared


def naive(sequence, size, order_bound, escape, shortest_deterministic, exclusion, update_exclusion):
    """Each symbol's distribution, straight from the definitions."""
    full, excluded_counts = Counter(), Counter()
    for place, symbol in enumerate(sequence):
        contexts = [tuple(sequence[place - order : place]) for order in range(min(place, order_bound) + 1)]
        followers = [sum(full[*context, s] > 0 for s in range(size)) for context in contexts]
        top = longest = max((order for order, count in enumerate(followers) if count), default=-1)
        if shortest_deterministic and 1 in followers:
            top = followers.index(1)
        chances, left, ruled_out = np.zeros(size), 1.0, np.zeros(size, bool)
        for order in range(top, -1, -1):
            table = excluded_counts if update_exclusion and not order == top < longest else full
            counts = np.array([table[*contexts[order], s] for s in range(size)], float)
            weights = np.maximum(counts + {"b": -1, "d": -0.5}.get(escape, 0), 0)
            distinct = np.sum(counts > 0)
            escapes = {"a": 1, "b": distinct, "c": distinct, "d": distinct / 2, "ax": np.sum(counts == 1) + 1}
            if total := weights[~ruled_out].sum():
                chances += left * weights / (total + escapes[escape])
                left *= escapes[escape] / (total + escapes[escape])
            ruled_out |= exclusion & (counts > 0)
        chances += left / (size + 1 - followers[0])
        yield chances / chances.sum()
        known = False
        for context in reversed(contexts):
            excluded_counts[*context, symbol] += not known
            known = full[*context, symbol] > 0
            full[*context, symbol] += 1


@pytest.mark.parametrize("seed", range(30))
def test_classic_ppm_matches_the_definitions(seed):
    rng = np.random.default_rng(seed)
    switches = dict(
        zip(("shortest_deterministic", "exclusion", "update_exclusion"), rng.random(3) < 0.5, strict=True)
    )
    parameters = {"order_bound": seed % 6, "escape": ("a", "b", "c", "d", "ax")[seed % 5], **switches}
    sequence = np.resize(rng.integers(4, size=37), 120).tolist()
    found = PPM(6, **parameters).model_sequence(sequence, distribution=True).distribution
    assert found == pytest.approx(np.array(list(naive(sequence, 6, **parameters))))


@needs_shared
def test_classic_ppm_matches_r():
    for case in map(json.loads, (SHARED / "reference/ppm-classic.jsonl").read_text().splitlines()):
        model = PPM(**case["parameters"])
        for sequence in case["sequences"]:
            found = model.model_sequence(sequence["symbols"], distribution=True)
            for name in ("information_content", "entropy", "model_order"):
                assert getattr(found, name) == pytest.approx(sequence[name], abs=1e-9)
            assert found.distribution[-1] == pytest.approx(sequence["last_distribution"], abs=1e-9)


def test_classic_ppm_stays_within_its_cap():
    model = PPM(20, order_bound=3, max_contexts=500)
    symbols = np.random.default_rng(0).integers(20, size=20_000)
    assert np.isfinite(model.model_sequence(symbols).information_content).all()
    assert model.contexts <= 500 < model.evictions


@pytest.mark.parametrize(
    "make", [PPM, lambda **given: PPMDecay(noise=0.1, ltm_half_life=1e6, seed=3, **given)]
)
def test_what_every_sequence_model_does(make, tmp_path):
    levels, times = ["do", "ré", "mi, fa"], np.arange(90.0)
    model = make(alphabet_levels=levels, order_bound=2)
    twin = make(alphabet_size=3, order_bound=2)
    tune = levels * 30
    found = model.model_sequence(tune, times, distribution=True)
    assert (tune, times.tolist()) == (levels * 30, list(range(90)))
    assert found.information_content == pytest.approx(
        [twin.update(n % 3, n).information_content for n in range(90)]
    )
    assert -np.log2(found.distribution[np.arange(90), np.arange(90) % 3]) == pytest.approx(
        found.information_content
    )
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model")
    assert loaded.update("mi, fa", 90) == model.update("mi, fa", 90)
    length, when = (60, {}) if isinstance(model, PPM) else (range(100, 160), {"time": 160})
    weight = model.weight(["do", "ré"], **when)
    sample = model.generate(length, seed=1)
    assert sample == loaded.generate(length, seed=1)
    assert np.mean([levels.index(b) == (levels.index(a) + 1) % 3 for a, b in pairwise(sample)]) > 0.7
    assert model.weight(["do", "ré"], **when) == pytest.approx(weight) == pytest.approx(30, abs=0.01)
    with pytest.raises(EchoicError, match="alphabet_levels"):
        model.update("sol", 200)


def test_an_ngrams_weight_follows_the_decay_kernel():
    phases = {
        "buffer_length_time": 1,
        "buffer_length_items": 9,
        "buffer_weight": 2,
        "stm_duration": 2,
        "ltm_weight": 0.25,
    }
    model = PPMDecay(3, ltm_half_life=10, ltm_asymptote=0.05, **phases)
    model.model_sequence([0, 1], [0, 0.5])
    assert [model.weight([0, 1], time) for time in (0.9, 2, 3, 13)] == pytest.approx([2, 0.5, 0.25, 0.15])
    assert model.weight([1, 0], 1) == model.weight([2, 2, 2], 1) == 0

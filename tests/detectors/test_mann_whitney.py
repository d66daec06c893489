"""The sequential Mann-Whitney test gives the numbers that the equations and R's `cpm` give."""

import doctest
import io
import json
import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.mann_whitney import detector as detector_module
from echoic.detectors.mann_whitney.thresholds import thresholds
from echoic.errors import InputError, SettingsError
from support import null_statistics
from support.shared_data import SHARED, needs_shared


def naive_statistic(values):
    """The largest standardised U, and the number of values before its split."""
    values, n = np.array(values), len(values)
    signs = np.sign(values[:, None] - values)
    scores = [int(signs[:k, k:].sum()) ** 2 / (k * (n - k)) for k in range(2, n - 1)]
    return math.sqrt(max(scores) * 3 / (n + 1)), 2 + int(np.argmax(scores))


def shifting_values(seed, length=600):
    """Rounded, so that there are ties."""
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 2, length)[np.cumsum(rng.random(length) < 0.01)]
    return np.round(levels + rng.normal(size=length), seed % 3)


@pytest.fixture(scope="module")
def reference():
    cases = [json.loads(line) for line in (SHARED / "reference/mann-whitney.jsonl").read_text().splitlines()]
    assert len(cases) == 40
    return cases


@needs_shared
def test_statistics_match_the_reference(reference):
    for case in reference:
        never_signalling = MannWhitney(1e15, case["startup"])
        for value, expected in zip(case["values"], case["statistic"], strict=False):
            assert never_signalling.update(value) is None
            assert never_signalling.statistic == pytest.approx(expected, abs=1e-9)


@needs_shared
def test_first_detections_match_the_reference(reference):
    agreeing = 0
    for case in reference:
        changes = MannWhitney(case["arl0"], case["startup"]).scan(case["values"])
        if changes and case["detection_times"]:
            agreeing += abs(changes[0].detection_time - case["detection_times"][0]) <= 2
            if changes[0].detection_time == case["detection_times"][0]:
                assert changes[0].change_point == case["change_points"][0]
        else:
            agreeing += not changes and not case["detection_times"]
    assert agreeing >= 36


@pytest.mark.parametrize("window", [None, 30, 75])
@pytest.mark.parametrize("seed", range(3))
def test_matches_the_equations(seed, window):
    detector, held, changes = MannWhitney(500, 15, window), [], []
    values = shifting_values(seed)
    for time, value in enumerate(values, start=1):
        held = [*held, value][-(window or time) :]
        change = detector.update(value)
        if len(held) < 15:
            assert (change, detector.statistic, detector.threshold) == (None, 0, math.inf)
            continue
        statistic, split = naive_statistic(held)
        assert detector.statistic == pytest.approx(statistic, abs=1e-12)
        assert (change is not None) == (statistic > detector.threshold)
        if change:
            before, after = np.array(held[:split]), np.array(held[split:])
            expected = (time, time - len(after), statistic, detector.threshold, before.mean(), after.mean())
            assert change[:-1] == pytest.approx(expected)
            assert change.direction == ("up" if np.sign(after - before[:, None]).sum() > 0 else "down")
            changes.append(change)
            held = held[split:]
    assert len(changes) >= 2
    in_pieces = MannWhitney(500, 15, window)
    assert [change for piece in np.array_split(values, 7) for change in in_pieces.scan(piece)] == changes


def test_the_simulation_computes_the_same_statistic():
    values = np.random.default_rng(0).random((70, 8), np.float32)
    simulated = null_statistics.statistics(values, 40) * null_statistics.STEP
    expected = [naive_statistic(values[max(0, n - 40) : n, 3])[0] for n in range(4, 71)]
    assert_allclose(simulated[3:, 3], expected, atol=1.01 * null_statistics.STEP)


@pytest.mark.parametrize(("arl0", "startup", "window"), [(100, 20, None), (250, 70, None), (400, 20, 50)])
def test_false_alarm_rate(arl0, startup, window):
    rng, detector, runs, tested = np.random.default_rng(0), MannWhitney(arl0, startup, window), 2500, 0
    for _ in range(runs):
        detector.reset()
        while not (changes := detector.scan(rng.random(200))):
            pass
        tested += changes[0].detection_time - startup + 1
    assert tested / runs == pytest.approx(arl0, rel=0.1)


@pytest.mark.parametrize("window", [None, 100, 5000])
def test_thresholds_rise_with_arl0_within_the_table_and_beyond(window):
    rows = np.array([thresholds(arl0, 20, window)[30:] for arl0 in (100, 150, 1e3, 7e4, 1e5, 2e5, 1e9)])
    assert np.all(np.diff(rows, axis=0) > 0)


def test_a_window_keeps_memory_flat():
    detector, values = MannWhitney(1e15, window=100), np.random.default_rng(0).random(50_000)
    detector.scan(values)
    tracemalloc.start()
    assert detector.scan(values) == []
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000


def test_constant_and_extreme_values():
    detector = MannWhitney()
    assert detector.scan([-1e308] * 300) == []
    assert detector.statistic == 0
    (change,) = detector.scan([1e308] * 300)
    assert (change.change_point, change.before, change.after) == pytest.approx((300, -1e308, 1e308))


@pytest.mark.parametrize("window", [None, 40])
@pytest.mark.parametrize("cut", [0, 5, 40, 41, 300])
def test_a_restored_detector_goes_on_as_the_original(window, cut):
    values = shifting_values(2)
    original, restored = MannWhitney(window=window), MannWhitney(window=window)
    original.scan(values[:cut])
    file = io.BytesIO()
    np.savez(file, **original.state())
    file.seek(0)
    restored.restore(np.load(file, allow_pickle=False))
    for value in values[cut:]:
        assert (restored.statistic, restored.threshold) == (original.statistic, original.threshold)
        assert restored.update(value) == original.update(value)


def test_a_smaller_window_keeps_the_latest_saved_values():
    values = np.random.default_rng(0).random(101)
    original, restored = MannWhitney(), MannWhitney(window=40)
    original.scan(values[:-1])
    restored.restore(original.state())
    restored.update(values[-1])
    assert restored.statistic == pytest.approx(naive_statistic(values[-40:])[0])


def test_bad_input_leaves_the_detector_unharmed():
    values = shifting_values(1)
    detector = MannWhitney()
    for bad in (math.nan, math.inf, None, "a", [1, 2]):
        with pytest.raises(InputError):
            detector.update(bad)
        with pytest.raises(InputError):
            detector.scan([1.0, bad])
    for damage in ({"values": np.array([np.nan])}, {"values": np.ones(3)}, {"format": np.array(2)}):
        with pytest.raises(InputError):
            detector.restore(detector.state() | damage)
    assert detector.scan(values) == MannWhitney().scan(values)


@pytest.mark.parametrize(
    "settings",
    [{"arl0": 99}, {"arl0": math.nan}, {"startup": 3}, {"startup": 20.5}, {"window": 10}, {"window": 10**6}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        MannWhitney(**settings)


def test_docstring_example():
    results = doctest.testmod(detector_module)
    assert results.attempted and not results.failed

"""Model and detector give the mean lags of Harrison, Bianco, Chait and Pearce (2020), Experiment 3."""

import csv
import json
import math
from collections import defaultdict

import numpy as np
import pytest

from echoic.detectors.mann_whitney import MannWhitney, thresholds
from echoic.models.ppm_decay import PPMDecay
from support.shared_data import SHARED, needs_shared
from tests.models.naive_ppm_decay import DEFAULTS

pytestmark = needs_shared


def rows(name):
    with (SHARED / "data/tones" / name).open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def trials():
    by_condition = defaultdict(list)
    for row in rows("trials.csv"):
        if row["transition"]:
            symbols = np.array(row["symbols"].split(), int)
            by_condition[row["cycle"], row["tone_ms"]].append(
                (int(row["trial"]), int(row["transition"]), symbols)
            )
    return by_condition


def mean_lag(condition, trials):
    """With its standard error."""
    parameters = {name: json.loads(text.lower()) for name, text in condition.items() if name in DEFAULTS}
    lags = []
    for trial, transition, symbols in trials[condition["cycle"], condition["tone_ms"]]:
        times = np.arange(len(symbols)) * int(condition["tone_ms"]) / 1000
        surprise = PPMDecay(20, seed=trial, **parameters).model_sequence(symbols, times).information_content
        lags += [
            c.detection_time - transition - int(condition["cycle"]) for c in MannWhitney().scan(surprise)[:1]
        ]
    lags = [lag for lag in lags if 1 <= lag <= 49]
    return np.mean(lags), np.std(lags, ddof=1) / math.sqrt(len(lags))


@pytest.mark.parametrize("model", ["no-decay", "decay", "decay-noise", "buffer-5", "buffer-10", "buffer-15"])
def test_mean_lags(model, trials):
    conditions = [row for row in rows("published.csv") if row["model"] == model]
    assert len(conditions) == 6
    for condition in conditions:
        mean, error = mean_lag(condition, trials)
        # Without noise only the thresholds differ, both being simulated; the next test shows as much.
        tolerance = 3 * math.hypot(error, float(condition["se"])) if float(condition["noise"]) else 0.15
        assert mean == pytest.approx(float(condition["mean_lag"]), abs=tolerance)


def test_noise_free_lags_are_exact_given_the_thresholds_of_cpm(trials, monkeypatch):
    cases = map(json.loads, (SHARED / "reference/mann-whitney.jsonl").read_text().splitlines())
    theirs = np.array([0, *max((case["threshold"] for case in cases if case["arl0"] == 10_000), key=len)])
    theirs[:20] = math.inf
    theirs.flags.writeable = False
    monkeypatch.setattr(thresholds, "thresholds", lambda *_: theirs)
    conditions = [row for row in rows("published.csv") if not float(row["noise"])]
    assert len(conditions) == 12
    for condition in conditions:
        assert mean_lag(condition, trials)[0] == pytest.approx(float(condition["mean_lag"]), abs=1e-4)

"""A dozen answers of the R packages `ppm` 0.3.0 (Harrison) and `cpm` 2.3 (Ross), which need no ../shared."""

import json
from pathlib import Path

import pytest

import echoic


def cases(name):
    return [json.loads(line) for line in Path(__file__).with_name(f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("model", "case"),
    [(echoic.PPMDecay, case) for case in cases("ppm-decay")]
    + [(echoic.PPM, case) for case in cases("ppm-classic")],
)
def test_sequence_models_agree_with_ppm(model, case):
    (sequence,) = case["sequences"]
    found = model(**case["parameters"]).model_sequence(sequence["symbols"], sequence.get("times"))
    for name in ("information_content", "entropy", "model_order"):
        assert getattr(found, name) == pytest.approx(sequence[name], abs=1e-7)


@pytest.mark.parametrize("case", cases("mann-whitney"))
def test_the_statistic_agrees_with_cpm(case):
    test = echoic.MannWhitney(1e15, case["startup"])
    for value, expected in zip(case["values"], case["statistic"], strict=True):
        test.update(value)
        assert test.statistic == pytest.approx(expected, abs=1e-9)

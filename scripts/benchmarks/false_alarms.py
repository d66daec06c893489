"""Measure the Mann-Whitney detector's false alarms, and both kernels' agreement with R's answers.

The rate is given as a multiple of the one asked for, with its standard error, in two ways:

- first: alarms per value tested, with the detector reset after each. This is what ARL0 defines.
- endless: alarms per value of one unbroken stream. It is higher, because the unusual values behind a
  false alarm are kept, and the return to normal is then often signalled too.

Seeds are fresh unless given, so the figures are independent of the threshold simulation:

    python -m scripts.benchmarks.false_alarms
"""

import argparse
import json
import math

import numpy as np

from echoic.detectors.mann_whitney import MannWhitney
from echoic.models.ppm_decay import PPMDecay
from support.shared_data import SHARED

REFERENCE = SHARED / "reference"

# ARL0, start-up, window. Several lie between the points of the threshold table.
SETTINGS = (
    (100, 20, None),
    (500, 20, None),
    (500, 12, None),
    (500, 150, None),
    (2_000, 20, None),
    (10_000, 20, None),
    (100, 20, 30),
    (500, 40, 50),
    (2_000, 20, 2_000),
    (10_000, 20, 32),
    (10_000, 20, 200),
    (10_000, 20, 1_000),
    (100_000, 20, 100),
    (100_000, 20, 500),
)


def first_alarm_gaps(rng, alarms, arl0, startup, window):
    detector, gaps = MannWhitney(arl0, startup, window), []
    for _ in range(alarms):
        detector.reset()
        while not (changes := detector.scan(rng.normal(size=min(arl0 // 2, 2_000)))):
            pass
        gaps.append(changes[0].detection_time - startup + 1)
    return np.array(gaps)


def endless_gaps(rng, alarms, arl0, startup, window):
    detector, times = MannWhitney(arl0, startup, window), [0]
    while len(times) <= alarms:
        times += [change.detection_time for change in detector.scan(rng.normal(size=arl0))]
    return np.diff(times)


def relative_rate(gaps, arl0):
    rate = arl0 / gaps.mean()
    return f"{rate:.3f} ± {rate * gaps.std(ddof=1) / gaps.mean() / math.sqrt(len(gaps)):.3f}"


def cases(name):
    return [json.loads(line) for line in (REFERENCE / name).read_text().splitlines()]


def report_ppm_agreement():
    errors, reference = [], cases("ppm-decay.jsonl")
    for case in reference:
        model = PPMDecay(**case["parameters"])
        for sequence in case["sequences"]:
            result = model.model_sequence(sequence["symbols"], sequence["times"])
            for name in ("information_content", "entropy", "model_order"):
                errors.append(np.abs(getattr(result, name) - sequence[name]).max())
    print(f"PPM-Decay: largest difference from ppm in {len(reference)} cases: {np.max(errors):.1e} bits")


def report_mann_whitney_agreement():
    errors, agreeing, reference = [], 0, cases("mann-whitney.jsonl")
    for case in reference:
        never_signalling = MannWhitney(1e15, case["startup"])
        for value, expected in zip(case["values"], case["statistic"], strict=False):
            never_signalling.update(value)
            errors.append(abs(never_signalling.statistic - expected))
        ours = [c.detection_time for c in MannWhitney(case["arl0"], case["startup"]).scan(case["values"])]
        theirs = case["detection_times"]
        agreeing += abs(ours[0] - theirs[0]) <= 2 if ours and theirs else ours == theirs
    print(f"Mann-Whitney: largest difference from cpm's statistic: {np.max(errors):.1e}")
    print(f"Mann-Whitney: first detection within two values, or none in both: {agreeing} of {len(reference)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--alarms", type=int, default=1_000, help="per figure; ten times as many up to ARL0 500"
    )
    parser.add_argument("--seed", type=int, default=np.random.SeedSequence().entropy)
    options = parser.parse_args()
    if REFERENCE.is_dir():
        report_ppm_agreement()
        report_mann_whitney_agreement()
    else:
        print("The reference answers at ../shared are absent, so agreement with R is not measured.")

    rng = np.random.default_rng(options.seed)
    print(f"\nSeed {options.seed}\n{'ARL0':>8}{'start-up':>10}{'window':>8}{'first':>16}{'endless':>16}")
    for arl0, startup, window in SETTINGS:
        alarms = options.alarms * (10 if arl0 <= 500 else 1)
        first, endless = (
            relative_rate(gaps(rng, alarms, arl0, startup, window), arl0)
            for gaps in (first_alarm_gaps, endless_gaps)
        )
        print(f"{arl0:>8}{startup:>10}{window or '-':>8}{first:>16}{endless:>16}", flush=True)


if __name__ == "__main__":
    main()

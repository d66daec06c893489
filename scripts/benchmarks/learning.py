"""A rule's pitch beside a least-squares fit of harmonics, and five simulated days of pitch learning.

Name `pitch` or `week` to run only that. With `--keep`, scenes and models are kept there and used again.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from scripts.benchmarks.common import FINCHES, SONG, show
from scripts.benchmarks.rooms import ZEBRA, Trials
from support.altered_song import changed, stretched
from support.rig import analysed, flags
from support.simulated_week import live_a_week

STACKS = {
    ZEBRA: [("e", 0.035, 590), ("d", 0.13, 625)],
    "gy6or6": [("g", 0.025, 1190), ("h", 0.028, 2470)],
    "bl26lb16": [("e", 0.04, 1310), ("c", 0.04, 2000)],
}
"""A label, a moment and, read from a spectrogram of train/, the pitch then."""
read = cache(soundfile.read)


def least_squares_pitch(file, end, near_hz):
    samples, rate = read(file)
    window = samples[: round(end * rate)][-round(0.012 * rate) :]
    taper, turns = np.hanning(len(window)), 2 * np.pi * np.arange(len(window)) / rate
    numbers = np.arange(1, int(7200 / near_hz) + 1)

    def misfit(hz):
        phases = np.outer(turns, hz * numbers)
        basis = np.column_stack([np.cos(phases), np.sin(phases), np.ones(len(window))]) * taper[:, None]
        return np.square(basis @ np.linalg.lstsq(basis, window * taper)[0] - window * taper).sum()

    rough = min(near_hz * np.exp(np.arange(-0.15, 0.15, 0.005)), key=misfit)
    return min(rough * np.exp(np.arange(-0.005, 0.005, 0.0002)), key=misfit)


def pitch(trials, part):
    """In the aviary, the fit is to the clean sound at the same moment."""
    for bird, stacks in STACKS.items():
        clean = SONG / bird / part
        cases = [
            ("clean", "clean", clean, clean, 1.0),
            ("aviary", "aviary", trials.scene("aviary", bird, part), clean, 1.0),
        ]
        for shift in (0.9, 1.1):
            folder = trials.copy(f"pitch {shift}", bird, part, changed(pitch=shift))
            cases.append((f"pitch x {shift}", "clean", folder, folder, shift))
        rules = [
            f"rules.{label}.{key}"
            for label, at, _ in stacks
            for key in (f"label={label}", f"at={at}", "feature=frequency_hz", "above=1", "within=any")
        ]
        for name, scene, folder, true_folder, shift in cases:
            events = analysed(folder, *trials.labelled(scene, bird), *flags(*rules, preset="birdsong"))
            truth = {file.stem: file for file in true_folder.iterdir() if file.suffix != ".csv"}
            for label, at, hz in stacks:
                matches = [event for event in events if event.get("rule") == label]
                measured = [match for match in matches if match["value"]]
                values = np.array([match["value"] for match in measured])
                fitted = [
                    least_squares_pitch(truth[Path(one["source"]).stem], one["onset"] + at, hz * shift)
                    for one in measured
                ]
                errors = np.abs(values / fitted - 1)
                show(
                    f"{bird} {label} at {at}, {name}",
                    renditions=len(matches),
                    withheld=len(matches) - len(measured),
                    over_3_percent=int(np.sum(errors > 0.03)),
                    rms_percent=100 * float(np.sqrt(np.mean(errors[errors <= 0.03] ** 2))),
                    median_hz=float(np.median(values)),
                )


def week(trials, part):
    """Bouts are drawn from the recordings, each with a pitch of its own: 1% higher a day, and 1% in SD."""
    rng, bouts = (
        np.random.default_rng(0),
        [read(file) for file in sorted((SONG / "gy6or6" / part).glob("*.flac"))],
    )

    def raised(factor):
        samples, rate = bouts[rng.integers(len(bouts))]
        return stretched(resample_poly(samples, 1000, round(1000 * factor)), rate, factor)

    def drawn(day, count):
        return [raised(factor) for factor in 1.01**day * rng.normal(1, 0.01, count)]

    days = ((bouts[0][1], drawn(day, 50), drawn(day, 100)) for day in range(5))
    with tempfile.TemporaryDirectory() as folder:
        model = trials.labelled("clean", "gy6or6")[1]
        show("five days", **live_a_week(Path(folder), model, "g", 'after = "f"\nat = 0.025', days))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["pitch", "week"])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--on", choices=["test", "train"], default="test")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.parts:
            {"pitch": pitch, "week": week}[name](
                Trials(arguments.keep or Path(scratch), SONG, FINCHES), arguments.on
            )

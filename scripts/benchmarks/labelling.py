"""Onsets and labels of real song through the commands: fitted on train/, scored on test/."""

import csv
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, resample_poly, sosfilt

from echoic.formats.annotations import read_annotation
from scripts.benchmarks.common import FINCHES, SONG, command, score, show


def altered(folder, target, change):
    """A copy of the recordings, each passed through `change` and stored with 16 bits."""
    target.mkdir()
    for file in sorted(folder.glob("*.flac")):
        soundfile.write(target / f"{file.stem}.wav", *change(*soundfile.read(file)), "PCM_16")
    return target


def noisier(samples, rate):
    """White noise that raises the floor between 0.5 and 10 kHz by 10 dB."""
    band = sosfilt(butter(4, (500, 10_000), "band", fs=rate, output="sos"), samples)
    floor = np.percentile(np.square(band[: len(band) // 320 * 320]).reshape(-1, 320).mean(axis=1), 10)
    return samples + np.random.default_rng(0).normal(
        0, np.sqrt(9 * floor * rate / 2 / 9500), len(samples)
    ), rate


def ten_of_each(folder, target):
    """The recordings, with ten random syllables of each type annotated."""
    target.mkdir()
    rows = [(file, row) for file in sorted(folder.glob("*.csv")) for row in read_annotation(file)]
    counts, kept = Counter(), {}
    for place in np.random.default_rng(0).permutation(len(rows)):
        file, row = rows[place]
        counts[row.label] += 1
        if counts[row.label] <= 10 and row.label != "-":
            kept.setdefault(file.name, []).append(row)
    for name, own in kept.items():
        with (target / name).open("w", newline="") as table:
            csv.writer(table).writerows([("onset_s", "offset_s", "label"), *sorted(own)])
    for file in folder.glob("*.flac"):
        (target / file.name).symlink_to(file)
    return target


def fitted(scratch, folder, *options):
    command("fit", folder, "--preset", "birdsong", "--out", scratch / "model.npz", *options)
    return "--model", scratch / "model.npz"


def finch(scratch, bird):
    train, test = SONG / bird / "train", SONG / bird / "test"
    variants = {
        "12 dB less gain": altered(test, scratch / "quiet", lambda samples, rate: (samples / 10**0.6, rate)),
        "44.1 kHz": altered(
            test, scratch / "fast", lambda samples, rate: (resample_poly(samples, 44100, rate), 44100)
        ),
    }
    noisy = altered(test, scratch / "noisy", noisier)
    yield "no model", score(scratch, test, test)
    yield "no model, 10 dB more noise", score(scratch, test, noisy)
    yield "no fit, continuous", score(scratch, test, train, test, "--continuous", map_on=train)
    model = fitted(scratch, train)
    for name, folder in {"as recorded": test, **variants}.items():
        yield f"no labels, {name}", score(scratch, test, train, folder, *model, map_on=train)
    model = fitted(scratch, train, "--labels")
    for name, folder in {"as recorded": test, **variants, "10 dB more noise": noisy}.items():
        yield f"labels, {name}", score(scratch, test, folder, *model)
    yield (
        "ten labels a type",
        score(scratch, test, test, *fitted(scratch, ten_of_each(train, scratch / "ten"), "--labels")),
    )


def main(scratch):
    results = {}
    for bird in FINCHES:
        (scratch / bird).mkdir()
        for name, figures in finch(scratch / bird, bird):
            results.setdefault(name, []).append(figures)
    for name, birds in results.items():
        keys = ("onset_f1",) if name.startswith("no model") else birds[0].keys() - {"syllables"}
        show(
            name,
            **{
                key: [round(value, 4) for value in (*column, np.mean(column))]
                for key in sorted(keys)
                if (column := [bird[key] for bird in birds])
            },
        )
    young = {name: SONG / name / "train" for name in ("canary", "zebra-juvenile")}
    show(
        "onset F1 with no model",
        **{name: score(scratch, folder, folder)["onset_f1"] for name, folder in young.items()},
    )
    green, red = SONG / "zebra-g402", SONG / "zebra-r402/train"
    show(
        "zebra finch onset F1",
        g402=score(scratch, green / "test", green / "test")["onset_f1"],
        r402=score(scratch, red, red)["onset_f1"],
        g402_with_labels=score(
            scratch, green / "test", green / "test", *fitted(scratch, green / "train", "--labels")
        )["onset_f1"],
    )


if __name__ == "__main__":
    print("Each list is", *FINCHES, "and their mean.")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

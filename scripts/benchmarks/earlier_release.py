"""The cost of fitting and listening beside release 0.2.0, which had no learned ear, taking turns."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import SONG, show
from scripts.benchmarks.endurance import cages
from support.rig import ECHOIC, Bench

RELEASE = "a3cdcf5"
BIRD = "bl26lb16"
FIVE_MINUTES = SONG / BIRD / "train"


def cost(environment, *arguments):
    """Seconds by the clock and of CPU, and peak megabytes."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [*ECHOIC, *map(str, arguments), "--preset", "birdsong"], env=environment, **quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return np.array([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000])


def copies(folder, target, count):
    target.mkdir()
    for copy in range(count):
        for file in folder.iterdir():
            (target / f"{copy}-{file.name}").symlink_to(file)
    return target


def main(scratch):
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    sides = {"then": os.environ | {"PYTHONPATH": str(scratch / "src")}, "now": dict(os.environ)}
    models, one = {side: scratch / f"{side}.npz" for side in sides}, sorted(FIVE_MINUTES.glob("*.flac"))[0]
    for side, environment in sides.items():
        cost(environment, "fit", one, "--labels", "--out", models[side])  # Compiles.
        seconds, _, megabytes = cost(environment, "fit", FIVE_MINUTES, "--labels", "--out", models[side])
        show(f"fit --labels on five minutes, {side}", seconds=seconds, megabytes=megabytes)
        cost(environment, "analyse", one, "--model", models[side])
    tenfold = copies(FIVE_MINUTES, scratch / "tenfold", 10)
    seconds, _, megabytes = cost(sides["now"], "fit", tenfold, "--labels", "--out", scratch / "tenfold.npz")
    show("fit --labels on fifty minutes, now", seconds=seconds, megabytes=megabytes)

    for name, path in (("one file", one), ("five minutes", FIVE_MINUTES), ("fifty minutes", tenfold)):
        for has_model in (True, False):
            turns = [
                [
                    cost(sides[side], "analyse", path, "--jobs", 1, *["--model", models[side]] * has_model)[1]
                    for side in sides
                ]
                for _ in range(2)
            ]
            then, now = np.min(turns, axis=0)
            show(
                f"analyse {name} with {'a' if has_model else 'no'} model, CPU seconds",
                then=then,
                now=now,
                ratio=now / then,
            )
    for side, environment in sides.items():
        print(side, end=": ")
        (folder := scratch / side).mkdir()
        with Bench(folder) as bench:
            cages(bench, 30, models[side], BIRD, env=environment)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

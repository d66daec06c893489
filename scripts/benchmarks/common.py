"""What the benchmarks share. Run each from the checkout as `python -m scripts.benchmarks.NAME`."""

import json
import os
import runpy
import statistics
import subprocess
import tempfile
import time

import numpy as np
import soundfile
from scipy.signal import resample_poly

from support.rig import ECHOIC, JACK_ENVIRONMENT
from support.shared_data import SHARED

# No benchmark may touch the user's own state or sound server.
_state = tempfile.TemporaryDirectory()
os.environ.update(JACK_ENVIRONMENT, XDG_STATE_HOME=_state.name)

SONG = SHARED / "data/song"
FINCHES = ("gy6or6", "bl26lb16", "bird0")
RULES = {"gy6or6": ("de", "e"), "bl26lb16": ("ia", "b"), "bird0": ("de", "f")}
PERIOD = 256


def song_at(rate, bird="gy6or6"):
    """The bird's test recordings, end to end."""
    files = [soundfile.read(file) for file in sorted((SONG / bird / "test").glob("*.flac"))]
    return resample_poly(np.concatenate([samples for samples, _ in files]), rate, files[0][1]).astype(
        np.float32
    )


def median_seconds(work, *arguments, repeats=5):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def command(*arguments, output=subprocess.DEVNULL):
    subprocess.run([*ECHOIC, *map(str, arguments)], check=True, stdout=output)


def score(scratch, folder, *arguments, map_on=None):
    """The figures of ../shared/score.py for `echoic analyse` with these arguments."""
    with (scratch / "events.jsonl").open("w") as events:
        command("analyse", *arguments, "--preset", "birdsong", output=events)
    return runpy.run_path(str(SHARED / "score.py"))["score"](scratch / "events.jsonl", folder, map_on)


def show(name, **figures):
    rounded = {
        key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in figures.items()
    }
    print(f"{name}: {json.dumps(rounded)}", flush=True)

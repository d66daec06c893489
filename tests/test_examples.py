import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.inputs import labels, write_audio
from support.rig import ANY_PORTS, flags, timeless

EXAMPLES = Path(__file__).parents[1] / "examples"
LAST_LINES = {
    "analyse_an_array.py": "1.90 s, 550 Hz",
    "carry_on_later.py": "a chance of 0.98",
    "predict_the_next_sound.py": "bits",
}


def run(name, *arguments):
    result = subprocess.run(
        [sys.executable, EXAMPLES / name, *map(str, arguments)], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("name", sorted({file.name for file in EXAMPLES.glob("*.py")} - {"claps.py"}))
def test_an_example_runs(name):
    assert LAST_LINES[name] in run(name)[-1]


def test_a_segmenter_from_outside_runs_live_and_on_recordings(bench, tmp_path):
    clap = np.pad(np.random.default_rng(0).uniform(-1, 1, 900), 2400)
    file = write_audio(
        tmp_path / "claps.wav", np.concatenate([gain * clap for gain in (0.5, 0.15, 0.05) * 2])
    )
    options = flags("claps.loud_db=-20", preset="claps")
    analysed = [json.loads(line) for line in run("claps.py", "analyse", file, "--jobs", 2, *options)]
    assert labels(analysed) == ["loud", "loud", "soft"] * 2

    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    run("claps.py", "run", *flags(source=file, mqtt=broker.url), *options, *ANY_PORTS)
    subscriber.wait_for_state("stopped")
    assert timeless(subscriber.events("surprise")) == timeless(e for e in analysed if e["type"] == "surprise")

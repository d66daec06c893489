import json
import signal
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

from support.inputs import tone_audio, transition, write_audio, write_midi, write_table
from support.rig import ANY_PORTS, analysed, echoic, flags, free_port, of_type, program, timeless, wait_for


@pytest.mark.parametrize("kind", ["audio", "midi", "table"])
def test_a_replay_delivers_the_events_of_analyse(bench, tmp_path, kind):
    symbols = transition(random=12, regular=12)
    file, preset = {
        "audio": (write_audio(tmp_path / "tones.wav", tone_audio(symbols)), "tones"),
        "midi": (write_midi(tmp_path / "notes.mid", symbols + 60), "midi"),
        "table": (write_table(tmp_path / "rows.csv", [(0, 0.1, "a"), (1.2, 1.3, "b")]), "birdsong"),
    }[kind]
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    run = bench.listen("--source", file, "--preset", preset, "--mqtt", broker.url, "--jsonl", "-")
    assert run.wait(30) == 0, run.messages
    subscriber.wait_for_state("stopped")
    events = subscriber.events()
    assert timeless(events) == timeless(analysed(file, "--preset", preset))
    assert [json.loads(line) for line in run.output.splitlines()] == events
    assert all(topic == f"echoic/main/{event['type']}" for topic, event in subscriber.messages())
    starts = [datetime.fromisoformat(event["utc"]).timestamp() - event["decided"] for event in events]
    assert np.ptp(starts) < 0.05


def test_raw_pcm_reaches_the_embedded_broker_and_ctrl_c_flushes(bench, tmp_path):
    port, log = free_port(), tmp_path / "events.jsonl"
    settings = flags("input.rate=48000", "input.channels=2", f"mqtt.embedded_port={port}")
    run = bench.listen("--source", "-", "--preset", "tones", "--jsonl", log, *settings, stdin=subprocess.PIPE)
    subscriber = bench.subscribe(port)
    other_topic = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(port), "-t", "other", "-W", "1"]
    assert subprocess.run(other_topic, capture_output=True).stdout == b""
    data = np.repeat(tone_audio(range(20)) * 32768, 2).astype("<i2").tobytes()
    for start in range(0, len(data), 1001):
        run.stdin.write(data[start : start + 1001])
        run.stdin.flush()
    wait_for(lambda: len(subscriber.events("surprise")) == 20)
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 0
    assert "Traceback" not in run.messages
    subscriber.wait_for_state("stopped")
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    assert logged == subscriber.events()
    assert of_type(logged, "bout")[0]["sounds"] == 20


def test_a_killed_run_leaves_its_will(bench):
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    arguments = ["--source", "-", "--preset", "tones", "--set", "input.rate=48000", "--mqtt", broker.url]
    run = bench.listen(*arguments, stdin=subprocess.PIPE)
    subscriber.wait_for_state("listening")
    run.kill()
    subscriber.wait_for_state("offline")
    assert bench.subscribe(broker.port).wait_for_state("offline")["stream"] == "main"


def test_an_absent_broker_ends_in_an_error_that_names_the_backlog(bench, tmp_path):
    table = write_table(tmp_path / "rows.csv", [(0, 0.1, "a")])
    settings = ["--mqtt", f"mqtt://me:hunter2@127.0.0.1:{free_port()}", "--set", "mqtt.final_wait=0.2"]
    run = bench.listen("--source", table, "--preset", "birdsong", *settings)
    assert run.wait(30) == 1
    assert "events was not delivered" in run.messages
    assert "hunter2" not in run.messages


COUNT_LOADED_KERNELS = """
import gc, sys, numba, echoic
from echoic.stream.live.warm_up import warm_up
from tests.stream.test_pipeline import RATE, recording

def loaded():
    kernels = [item for item in gc.get_objects() if isinstance(item, numba.core.dispatcher.Dispatcher)]
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}

settings = echoic.load_settings(sys.argv[1], None, dict(model=sys.argv[2] or None))
origin = echoic.Origin("audio", "audio", RATE)
warm_up(settings, origin)
warm, pipeline = loaded(), echoic.Pipeline(settings, origin)
for _ in range(10):
    pipeline.push(recording(sys.argv[1]))
print({name for name, _ in loaded() - warm})
"""


@pytest.mark.parametrize(("preset", "fitted"), [("tones", 0), ("music", 0), ("birdsong", 0), ("birdsong", 1)])
def test_no_kernel_is_loaded_while_listening(preset, fitted, pytestconfig, bird):
    command = [sys.executable, "-c", COUNT_LOADED_KERNELS, preset, bird if fitted else ""]
    assert subprocess.check_output(command, text=True, cwd=pytestconfig.rootpath) == "set()\n"


def test_a_run_that_fails_at_once_ends_with_its_cause_alone(tmp_path):
    file = write_audio(tmp_path / "in.wav", np.zeros(9000))
    for _ in range(4):
        with file.open("rb") as pipe:
            result = echoic(
                "run",
                *ANY_PORTS,
                *flags("input.rate=48000", source="-", preset="tones"),
                stdin=pipe,
                timeout=50,
            )
        assert (result.returncode, "with a header" in result.stderr, "Traceback" in result.stderr) == (
            1,
            True,
            False,
        )

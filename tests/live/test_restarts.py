"""What a stream keeps through kills, restarts and a full disk."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from support.inputs import labels, transition, write_table
from support.rig import ANY_PORTS, ECHOIC, echoic, exported, flags, isolated, of_type, page
from support.synthetic_song import sing
from support.troubles import PIPE, killed_once, moment


def test_a_restart_that_remembers_shows_the_earlier_changes(bench, tmp_path):
    table = write_table(tmp_path / "rows.csv", [(n / 200, "", s) for n, s in enumerate(transition())])
    options = ["--preset", "tones", "--state", tmp_path]
    assert echoic("run", "--source", table, *options, *ANY_PORTS).returncode == 0
    (change,) = of_type(exported(tmp_path), "change")
    run = bench.listen("--source", "mqtt", *options)
    (shown,) = json.loads(page(f"{run.page_url}/stream?name=main")[1])["changes"]
    assert (shown["run"], shown["seq"]) == (change["run"], change["seq"])


def test_the_state_outlasts_kill_9(bench, tmp_path):
    earlier = []
    for seconds in (2.1, 1.4):
        received, killed = killed_once(bench, tmp_path, seconds)
        logged = exported(tmp_path)
        assert logged[: len(earlier)] == earlier
        assert all(event in logged for event in received if moment(event) < killed - 1)
        earlier = logged
    assert np.load(tmp_path / "main/checkpoint.npz")["label/ppm/learned"] > 15


def heard_live(state, motif, *options, preset="birdsong"):
    arguments = [
        "run",
        *PIPE,
        *flags(preset=preset, jsonl="-"),
        *ANY_PORTS,
        *(["--state", state] if state else []),
        *options,
    ]
    result = subprocess.run(
        [*ECHOIC, *map(str, arguments)], input=sing(motif, 48000).samples.tobytes(), capture_output=True
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr.decode()


def test_a_restart_keeps_names_and_a_damaged_checkpoint_is_set_aside(tmp_path):
    heard_live(tmp_path, "abc" * 5)
    assert labels(heard_live(tmp_path, "cba")[0]) == ["c", "b", "a"]
    checkpoint = tmp_path / "main/checkpoint.npz"
    damaged = checkpoint.read_bytes()[:3000]
    checkpoint.write_bytes(damaged)
    events, messages = heard_live(tmp_path, "cba")
    assert labels(events) == ["a", "b", "c"]
    assert Path(messages.split("kept as ")[1].split()[0]).read_bytes() == damaged


def test_one_participant_never_inherits_anothers_memory():
    first, second = (
        of_type(heard_live(None, "aaa", preset="tones")[0], "surprise")[0]["ppm"] for _ in range(2)
    )
    assert first == second != None  # noqa: E711


def test_a_second_process_on_one_stream_is_refused(bench):
    bench.listen(*PIPE, stdin=subprocess.PIPE)
    assert (
        "another echoic is running the stream main" in echoic("run", *PIPE, stdin=subprocess.DEVNULL).stderr
    )


def test_a_full_disk_stops_recording_but_not_listening(bench, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=400k tmpfs {disk} && exec "$@"'
    settings = ["--state", disk, "--set", 'clips.of=["bout"]', "--jsonl", "-", *ANY_PORTS]
    run = bench.start(
        *isolated("unshare", "-m", "sh", "-c", script, "sh", *ECHOIC, "run", *PIPE, *settings),
        stdin=subprocess.PIPE,
    )
    run.says("listening to")
    for _ in range(12):
        run.stdin.write(sing("abc" * 20, 48000, lead_s=2.5).samples.tobytes())
        time.sleep(0.15)
    run.stdin.close()
    assert run.wait(60) == 1, run.messages
    assert "entries are missing from the log" in run.messages
    assert "recording has stopped" in run.messages
    assert "keeping events in memory" in run.messages
    assert sum(label != "-" for label in labels(map(json.loads, run.output.splitlines()))) == 720

"""Every event is delivered, still waiting, or counted as lost, and damaged state never stops listening."""

import json
import os
import re
import subprocess
import sys
import threading

import pytest

import echoic
from echoic.blocks import Origin, Row
from echoic.stream.pipeline import predictor
from echoic.stream.state import checkpoint
from echoic.stream.state.event_log import EventLog, read_log
from echoic.stream.state.journal import Entry
from support import rig
from support.inputs import write_audio, write_table
from support.rig import ANY_PORTS, flags, free_port, wait_for
from support.synthetic_song import sing


def entries(first, count):
    return [Entry(number, 0.0, "surprise", b"x" * 500) for number in range(first, first + count)]


def replay(tmp_path, rows, *options, **keywords):
    table = write_table(tmp_path / "in.csv", [(n / 2000, "", "ab"[n % 2]) for n in range(rows)])
    common = flags("mqtt.final_wait=0.5", source=table, preset="tones", state=tmp_path / "state")
    return rig.echoic("run", *ANY_PORTS, *common, *options, **keywords)


def test_what_a_full_disk_costs_is_counted_and_listening_goes_on(tmp_path, bench):
    resource = pytest.importorskip("resource")
    broker, lines = bench.mosquitto(), tmp_path / "events.jsonl"
    subscriber = bench.subscribe(broker.port)
    assert replay(tmp_path, 2).returncode == 0  # So that no kernel is left to be cached.

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_001, 150_001))

    options = ("--mqtt", broker.url, "--set", "mqtt.final_wait=20", "--jsonl", lines)
    result = replay(tmp_path, 1000, *options, preexec_fn=fill_up)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    wait_for(lambda: len(subscriber.events("surprise")) == 1000, "all that was heard")
    subscriber.wait_for_state("stopped")
    made, run = subscriber.events()[-1]["seq"] + 1, subscriber.events()[0]["run"]
    unlogged, unwritten = (
        int(re.search(rf"(\d+) {what}", result.stderr)[1])
        for what in ("entries are missing", "events for jsonl")
    )
    assert unlogged == subscriber.wait_for_state("stopped")["dropped"]["log"]
    assert unlogged + sum(event["run"] == run for event in rig.exported(tmp_path / "state")) == made
    assert unwritten + lines.read_bytes().count(b"\n") == made

    assert replay(tmp_path, 5, *options).returncode == 0
    result = rig.echoic("export", lines, "--format", "jsonl")
    assert sum(json.loads(line)["run"] == run for line in result.stdout.splitlines()) == made - unwritten
    assert len(result.stdout.splitlines()) > made - unwritten + 10
    assert "was cut short" in result.stderr


def test_a_backlog_waits_for_its_own_broker(tmp_path, bench):
    url = f"mqtt://127.0.0.1:{(port := free_port())}"
    assert "the next run sends them" in replay(tmp_path, 20, "--mqtt", url).stderr
    between = replay(tmp_path, 1, "--set", "mqtt.final_wait=20")
    assert (between.returncode, "events still wait" in between.stderr) == (0, True)
    subscriber = bench.subscribe(bench.mosquitto(port).port)
    assert replay(tmp_path, 1, "--mqtt", url, "--set", "mqtt.final_wait=20").returncode == 0
    wait_for(lambda: len(subscriber.events("surprise")) == 22)


def test_events_are_never_appended_to_a_recording(tmp_path):
    before = (recording := write_audio(tmp_path / "in.wav", sing("a").samples)).read_bytes()
    result = rig.echoic("run", *ANY_PORTS, *flags(source=recording, jsonl=recording, preset="birdsong"))
    assert (result.returncode, recording.read_bytes()) == (1, before)
    assert "left as it is" in result.stderr


@pytest.mark.parametrize("page", [4, 40, 100])
def test_a_log_with_zeroed_pages_keeps_what_is_readable(tmp_path, page):
    log = EventLog(tmp_path, 1e9)
    log.add(entries(1, 1000))
    log.close()
    with (tmp_path / "events.sqlite").open("r+b") as file:
        file.seek(page * 4096)
        file.write(bytes(4 * 4096))
    log = EventLog(tmp_path, 1e9)
    log.add(entries(log.latest + 1, 1))
    log.close()
    assert 950 < len(list(read_log(tmp_path, 0, 1))) < 1000
    assert (tmp_path / "events.sqlite.set-aside-1").exists()


def test_a_reader_never_comes_between_taking_entries_and_writing_them(tmp_path, monkeypatch):
    log, found = EventLog(tmp_path, 1e9), []
    log.add(entries(1, 10))
    reader = threading.Thread(target=lambda: found.extend(log.durable_between(0, 11, 100)))
    change = log._change

    def interleaved(*arguments):
        if threading.current_thread() is not reader:
            reader.start()
            reader.join(0.2)
        return change(*arguments)

    monkeypatch.setattr(log, "_change", interleaved)
    log.write()
    reader.join()
    assert found == entries(1, 10)


def test_a_log_in_a_read_only_folder_is_exported(tmp_path):
    assert replay(tmp_path, 3, "--set", "mqtt.final_wait=20").returncode == 0
    expected, folder = rig.echoic("export", "--state", tmp_path / "state").stdout, tmp_path / "state/main"
    for path in (*folder.iterdir(), folder):
        path.chmod(0o500)
    without_roots_powers = [] if os.getuid() else [rig.program("unshare"), "--user"]
    if subprocess.run([*without_roots_powers, "true"]).returncode:
        rig.missing("support for user namespaces")
    command = [*without_roots_powers, *rig.ECHOIC, "export", "--state", folder.parent]
    assert subprocess.check_output(command, text=True) == expected


@pytest.mark.parametrize("is_mute", [False, True])
def test_a_broker_that_speaks_only_mqtt_3_gets_the_events(tmp_path, bench, is_mute):
    port = free_port()
    if is_mute:
        listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        (file := tmp_path / "broker.yaml").write_text(
            json.dumps({"listeners": listeners, "plugins": plugins})
        )
        bench.start(sys.executable, "-m", "amqtt.scripts.broker_script", "-c", file)
        wait_for(lambda: rig.answers(port))
    else:
        bench.listen(*flags(f"mqtt.embedded_port={port}", source="mqtt", preset="tones", stream="host"))
    subscriber = bench.subscribe(port)
    result = replay(tmp_path, 3, "--mqtt", f"mqtt://127.0.0.1:{port}", "--set", "mqtt.final_wait=20")
    assert result.returncode == 0, result.stderr
    wait_for(lambda: len(subscriber.events("surprise")) == 3)


def test_a_checkpoint_at_the_cap_of_labels_does_not_stop_later_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "MOST_LABELS", 50)
    first, second = (echoic.Pipeline(echoic.load_settings("tones"), Origin("t", "table")) for _ in range(2))
    for number in range(50):
        first.push(Row(number / 10, None, str(number)))
    checkpoint.take_checkpoint(first, None, tmp_path)()
    checkpoint.resume(second, None, tmp_path)
    assert second.push(Row(0, None, "new"))[-1].label == "new"

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.inputs import labels, write_audio
from support.rig import ANY_PORTS, ECHOIC, echoic, exported, flags, isolated, of_type, wait_for
from support.synthetic_song import sing


def settings_file(tmp_path, text):
    (tmp_path / "settings.toml").write_text(text)
    return "--config", tmp_path / "settings.toml"


def test_a_stimulus_follows_its_syllable_and_does_not_retrigger(bench, bird, tmp_path):
    bench.jack()
    config = settings_file(
        tmp_path, 'rules.branch = {after = "ab", label = "c", play = {level_db = -15}}\nrules.any.label = "d"'
    )
    run = bench.listen(
        *flags(source="mic:system", preset="birdsong", model=bird, state=tmp_path), "--arm", *config
    )
    run.says("ARMED")
    song = write_audio(tmp_path / "song.wav", sing("abc" * 8, 48000, lead_s=1.5, gap_s=0.25).samples)
    assert bench.play(song, "loopback").wait(60) == 0
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 0, run.messages
    log = exported(tmp_path)
    triggers, gaps = of_type(log, "trigger"), len(of_type(log, "gap"))
    assert 8 - 2 * gaps <= len(triggers) <= 8
    assert {trigger["rule"] for trigger in triggers} == {"branch"}
    played = [r for r in log if r.get("action") == "play" and r["outcome"] == "delivered"]
    assert len(played) >= len(triggers) - 1
    sounds = {r["index"]: r for r in log if r.get("type") == "surprise"}
    assert {(sounds[r["index"]]["label"], sounds[r["index"]]["masked"]) for r in played} == {("c", True)}


def test_control_actions_and_the_log_of_decisions(bench, tmp_path):
    broker, (box, terminal) = bench.mosquitto(), os.openpty()
    subscriber = bench.subscribe(broker.port)
    config = settings_file(
        tmp_path,
        f'mqtt.control = true\nactions = {{serial_port = "{os.ttyname(terminal)}", late = 2}}\n'
        'rules.go = {label = "x", serial_byte = 7, mqtt_topic = "echoic/box/go", refractory = 0.001}',
    )

    def start():
        return bench.listen(
            *flags(source="mqtt", preset="tones", mqtt=broker.url, state=tmp_path), "--arm", *config
        )

    def send(command, *options):
        count = len(subscriber.of_topic("/ack"))
        bench.publish(broker.port, "echoic/main/control", command, *options)
        return wait_for(lambda: subscriber.of_topic("/ack")[count:])[0]

    def outcomes_of(label):
        count = len(subscriber.of_topic("/decision"))
        bench.publish(broker.port, "echoic/main/symbol", label)
        decisions = wait_for(lambda: [d for d in subscriber.of_topic("/decision")[count:] if d["rule"]])
        return decisions[0]["outcome"]

    bench.publish(broker.port, "echoic/main/symbol", "stale", "-r")
    run = start()
    assert outcomes_of("x") == "delivered"
    assert os.read(box, 9) == b"\x07"
    assert wait_for(lambda: subscriber.of_topic("box/go"))[0]["rule"] == "go"
    assert send('{"command": "disarm", "id": 4}') == {"command": "disarm", "id": 4, "ok": True, "error": None}
    assert "retained" in send("arm", "-r")["error"]
    assert not send("{")["ok"]
    assert outcomes_of("x") == "disarmed"
    assert send("trial")["ok"]
    assert wait_for(lambda: subscriber.events("bout"))[0]["cause"] == "trial"
    run.send_signal(signal.SIGTERM)
    assert run.wait(30) == 0
    start().says("stays disarmed")
    assert outcomes_of("x") == "disarmed"
    assert not select.select([box], [], [], 0)[0]
    assert send('{"command": "arm"}')["ok"]
    assert outcomes_of("x") == "delivered"
    assert set(labels(subscriber.events())) == {"x"}


def test_control_is_off_and_actions_disarmed_by_default_and_late_ones_dropped(bench, tmp_path):
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    common = flags("rules.go.mqtt_topic=echoic/box/go", source="mqtt", preset="tones", mqtt=broker.url)
    bench.listen(*common, "--stream", "safe")
    bench.listen(*common, "--stream", "slow", "--arm", "--set", "actions.late=1e-9")
    bench.publish(broker.port, "echoic/safe/control", "arm")
    for name, outcome in (("safe", "disarmed"), ("slow", "late")):
        bench.publish(broker.port, f"echoic/{name}/symbol", "x")
        assert wait_for(lambda name=name: subscriber.of_topic(f"{name}/decision"))[0]["outcome"] == outcome
    assert subscriber.of_topic("/ack") == subscriber.of_topic("box/go") == []


def test_a_midi_note_goes_out(bench, tmp_path):
    bench.jack()
    broker = bench.mosquitto()
    rule = ["--set", "rules.go.midi_note=72", "--set", "actions.midi_port=virtual", "--set", "actions.late=2"]
    bench.listen("--source", "mqtt", "--preset", "tones", "--mqtt", broker.url, "--arm", *rule)
    code = (
        "from echoic.stream.sources.midi_port import *\nport = open_port('echoic', 'input')\n"
        "print('open', flush=True)\nfor m in port: print(m, flush=True)"
    )
    synthesiser = bench.start(sys.executable, "-c", code)
    synthesiser.says("open")
    wait_for(
        lambda: (
            bench.publish(broker.port, "echoic/main/symbol", "x")
            or "note_off channel=0 note=72" in synthesiser.output
        )
    )
    assert "note_on channel=0 note=72" in synthesiser.output


def test_a_stimulus_above_the_level_cap_is_refused(tmp_path):
    rule = ["--set", "rules.loud.play.level_db=-3", "--set", "input.rate=48000"]
    result = echoic("run", "--source", "-", "--preset", "tones", *rule, *ANY_PORTS, stdin=subprocess.DEVNULL)
    assert "above the cap" in result.stderr


def test_latency_is_measured_by_loopback(bench, tmp_path):
    bench.jack(period=512)
    meter = bench.start(*ECHOIC, "latency", "--source", "mic:system", "--count", 8, *ANY_PORTS)
    meter.says("listening to")
    bench.play(write_audio(tmp_path / "nothing.wav", np.zeros(4800)), "loopback", "repeat")
    assert meter.wait(60) == 0, meter.messages
    figures = json.loads(meter.output)
    assert figures["tones"] >= 8
    assert 0 < figures["decided_to_sound_out_ms"]["p50"] < figures["sound_in_to_sound_out_ms"]["p50"]


def test_lsl_stamps_are_the_onsets_though_the_card_runs_fast(pytestconfig):
    command = isolated(sys.executable, "-m", "support.lsl_hour", 120)
    errors = json.loads(subprocess.check_output(command, cwd=pytestconfig.rootpath))
    assert errors["received"] == errors["played"] == errors["markers"]
    assert errors["worst_error_ms"] < 1
    assert errors["ids_naming_the_host"] == 2


def test_bids_events(tmp_path):
    song = sing("abca", 48000)
    (tmp_path / "events.jsonl").write_text(
        echoic("analyse", write_audio(tmp_path / "a.wav", song.samples), "--preset", "birdsong").stdout
    )
    arguments = [
        "export",
        tmp_path / "events.jsonl",
        *flags(format="bids", zero=0.25, out=tmp_path / "sub-1_events.tsv"),
    ]
    assert echoic(*arguments).returncode == 0
    header, *rows = (line.split("\t") for line in Path(arguments[-1]).read_text().splitlines())
    assert header == list(json.loads((tmp_path / "sub-1_events.json").read_text()))
    assert [float(row[0]) + 0.25 for row in rows] == pytest.approx(song.onsets, abs=0.004)
    assert "left as it is" in echoic(*arguments).stderr

"""A stimulus can be stopped, and the log says what became of every action."""

import asyncio
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import echoic
from echoic.config.closed_loop import ActionSettings
from echoic.errors import OutputError
from echoic.stream.actions.trigger_box import TriggerBox
from echoic.stream.sources.microphone import Microphone
from support import rig
from support.inputs import write_table
from support.jack_witness import RATE, Witness, silence_after_disarm
from support.rig import ANY_PORTS, exported, flags, wait_for


def listening(bench, broker, *assignments):
    options = flags("mqtt.control=true", *assignments, source="mqtt", preset="tones", mqtt=broker.url)
    return bench.listen(*options, "--state", bench.folder, "--arm")


def guarded(bench, *rules):
    (acl := bench.folder / "acl").write_text(
        "".join(f"topic {rule}\n" for rule in ("readwrite probe", *rules))
    )
    return bench.mosquitto(settings=f"allow_anonymous true\nacl_file {acl}")


def answer(bench, broker, subscriber, command):
    count = len(subscriber.of_topic("/ack"))
    bench.publish(broker.port, "echoic/main/control", command)
    return wait_for(lambda: subscriber.of_topic("/ack")[count:])[0]


def test_a_cancelled_sound_fades_out_when_its_receipt_says(bench):
    bench.jack(period := 1024)
    microphone, receipts, heard = Microphone("system", 1, None, None, 1), [], []
    number = microphone.load(np.full(40 * 48000, 0.25, np.float32), 1)
    try:
        for block in microphone.blocks():
            heard.append(
                block[:, 0] if isinstance(block, np.ndarray) else np.zeros(round(block.seconds * 48000))
            )
            if len(heard) == 1:
                bench.loop_back()
                microphone.play(number, 0, 99, lambda *receipt: receipts.append(receipt))
            elif len(receipts) == 1 and heard[-1].all() and not heard[-2].all():
                microphone.cancel(number, 0.005)
            elif len(receipts) == 2 and not heard[-1].any():
                break
    finally:
        microphone.close()
    assert [outcome for outcome, _ in receipts] == ["delivered", "stopped"]
    sound = np.trim_zeros(np.concatenate(heard))
    assert np.all(np.diff(sound[-240:]) < 0)
    assert np.abs(np.diff(sound)).max() < 0.01
    assert len(sound) / 48000 == pytest.approx(receipts[1][1] - receipts[0][1], abs=2 * period / 48000)
    assert len(sound) < 48000


def test_disarm_ends_a_long_noise_on_the_recorded_output(bench):
    bench.jack()
    with Witness() as witness:
        assert len(silence_after_disarm(bench, witness, 2)) == 2
        assert all(last - first < 20 * RATE for first, last in witness.sounds())


def test_a_run_starts_after_a_killed_one_and_fades_its_sound_at_the_end(bench):
    bench.jack()
    rule = ("rules.go.play.duration=40", "actions.late=5", "actions.hears_playback=false")
    with Witness() as witness:
        for count, ending in enumerate((signal.SIGKILL, signal.SIGINT), 1):
            run = bench.listen(
                *flags(*rule, source="mic:system", preset="tones", state=bench.folder), "--arm"
            )
            witness.wire()
            wait_for(lambda count=count: len(witness.sounds()) == count)
            run.send_signal(ending)
            run.wait()
    outcomes = [entry["outcome"] for entry in rig.of_type(exported(bench.folder), "decision")]
    assert outcomes.count("stopped") == 1


def test_many_serial_triggers_are_logged_as_they_arrive_and_end_at_zero(tmp_path):
    far_end, terminal = os.openpty()
    table = write_table(tmp_path / "in.csv", [(n / 1000, "", "x") for n in range(1500)])
    box = (f"actions.serial_port={os.ttyname(terminal)}", "actions.serial_pulse=0.001", "actions.late=60")
    rule = ("rules.go.serial_byte=7", "rules.go.max_per_minute=9999")
    result = rig.echoic(
        "run", *ANY_PORTS, *flags(*box, *rule, source=table, preset="tones", state=tmp_path), "--arm"
    )
    assert (result.returncode, "Traceback" in result.stderr) == (0, False)
    assert [entry["outcome"] for entry in rig.of_type(exported(tmp_path), "decision")] == ["delivered"] * 1500
    received = os.read(far_end, 4000)
    assert (received.count(7), received[-1]) == (1500, 0)


def test_a_frozen_broker_gets_one_action_and_the_log_says_so(bench):
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    table = write_table(bench.folder / "in.csv", [(2 + n / 2, "", "x") for n in range(5)])
    options = flags("rules.go.mqtt_topic=echoic/box/go", "actions.late=0.3", source=table, preset="tones")
    run = bench.listen(*options, "--mqtt", broker.url, "--state", bench.folder, "--arm")
    wait_for(lambda: subscriber.of_topic("/decision"))
    broker.send_signal(signal.SIGSTOP)
    try:
        wait_for(lambda: rig.of_type(exported(bench.folder), "bout"), "the table's end")
    finally:
        broker.send_signal(signal.SIGCONT)
    assert run.wait(30) == 0, run.messages
    outcomes = [entry["outcome"] for entry in rig.of_type(exported(bench.folder), "decision")]
    assert (outcomes[0], outcomes.count("unconfirmed"), outcomes[-1]) == ("delivered", 1, "failed")
    assert len(subscriber.of_topic("box/go")) == outcomes.count("delivered") + 1


def test_disarm_needs_no_echo_and_a_forbidden_action_is_not_delivered(bench):
    broker = guarded(bench, "readwrite echoic/+/+")
    subscriber = bench.subscribe(broker.port)
    listening(bench, broker, "rules.go.mqtt_topic=lab/lights", "actions.late=5")
    bench.publish(broker.port, "echoic/main/symbol", "x")
    decision = wait_for(lambda: subscriber.of_topic("/decision"))[0]
    assert (decision["outcome"], "not authorized" in decision["reason"]) == ("failed", True)
    assert answer(bench, broker, subscriber, "disarm")["ok"]
    assert "echoic/main/control/+" in answer(bench, broker, subscriber, "arm")["error"]
    assert not subscriber.statuses()[-1]["armed"]


def test_a_user_who_may_only_read_gets_an_error_and_keeps_the_events(bench):
    broker = guarded(bench, "read echoic/#")
    table = write_table(bench.folder / "in.csv", [(0, "", "x")])
    result = rig.echoic("run", *ANY_PORTS, *flags(source=table, preset="tones", mqtt=broker.url))
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "not authorized" in result.stderr


def test_disarm_drops_what_waits_even_if_arm_follows_and_a_namesake_is_told(bench):
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    listening(bench, broker, "rules.go.mqtt_topic=echoic/box/go", "rules.go.delay=50")
    bench.publish(broker.port, "echoic/main/symbol", "x")
    wait_for(lambda: subscriber.events("surprise"))
    assert all(answer(bench, broker, subscriber, command)["ok"] for command in ("disarm", "arm"))
    wait_for(lambda: len(subscriber.of_topic("/decision")) == 3)
    assert [entry["outcome"] for entry in subscriber.of_topic("/decision")] == ["disarmed", "disarm", "arm"]
    second = bench.listen(*flags(source="mqtt", preset="tones", mqtt=broker.url))
    assert second.says("another echoic publishes on echoic/main/#")


def test_all_streams_are_disarmed_though_one_cannot_keep_its_marker(tmp_path, monkeypatch):
    table = write_table(tmp_path / "in.csv", [(0, "", "x")])
    common = {"source": str(table), "state": tmp_path, "mqtt.embedded_port": 0, "metrics.enabled": False}
    touch = Path.touch

    def refuse(path, **options):
        if path.parent.name == "a":
            raise OSError(28, "No space left on device")
        touch(path, **options)

    async def disarm():
        streams = [echoic.load_settings("tones", None, common | {"stream": name}) for name in "ab"]
        async with echoic.Listener(streams, arm=True) as listener:
            assert [status["armed"] for status in listener.statuses()] == [True, True]
            monkeypatch.setattr(Path, "touch", refuse)
            with pytest.raises(OutputError, match="a: done, but"):
                listener.command("disarm")
            return [status["armed"] for status in listener.statuses()]

    assert asyncio.run(disarm()) == [False, False]


def test_a_trigger_box_fails_only_when_the_byte_stays_and_always_returns_to_zero(monkeypatch):
    far_end, terminal = os.openpty()
    box = TriggerBox(ActionSettings(serial_port=os.ttyname(terminal), serial_pulse=0.01))
    write = os.write

    def slowly(*arguments):
        time.sleep(0.01)
        return write(*arguments)

    monkeypatch.setattr(os, "write", slowly)
    box.write(7)
    assert box.lower()
    box.write(9)
    box.close()
    received = b""
    while len(received) < 4:
        received += os.read(far_end, 9)
    assert received == b"\7\0\x09\0"

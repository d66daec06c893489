"""Rules remember across files and restarts."""

import signal

import numpy as np
import pytest

import echoic
from support.inputs import write_audio, write_table
from support.rig import analysed, exported, flags, of_type, timeless, wait_for
from support.synthetic_song import sing

DURATIONS = np.random.default_rng(0).uniform(0.05, 0.1, 300)
RULES = flags(
    "rules.long.feature=duration", "rules.long.above_percentile=70", "rules.some.catch=0.1", preset="birdsong"
)


def table(path, durations):
    return write_table(path, [(place / 2, place / 2 + length, "a") for place, length in enumerate(durations)])


def decisions(events):
    """For each sound in turn, the rules that it fired and whether as a catch trial."""
    fired = []
    for event in events:
        if event["type"] == "onset":
            fired.append([])
        elif event["type"] == "trigger":
            fired[-1].append((event["rule"], event["catch"]))
    return fired


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    fired = decisions(analysed(table(tmp_path_factory.mktemp("one") / "all.csv", DURATIONS), *RULES))
    assert 70 < sum(("long", False) in rules for rules in fired) < 100
    assert 18 < sum(("some", True) in rules for rules in fired) < 42
    return fired


@pytest.mark.parametrize("options", [[], ["--continuous"], ["--jobs", 2]])
def test_twenty_files_are_judged_as_one(expected, options, tmp_path):
    for number, part in enumerate(np.split(DURATIONS, 20)):
        table(tmp_path / f"{number:02}.csv", part)
    assert decisions(analysed(tmp_path, *RULES, *options)) == expected


def test_kept_files_are_judged_again_with_the_refractory_time_running_on(tmp_path):
    for number in range(4):
        write_audio(tmp_path / f"{number}.wav", sing("abc" * 3, seed=number).samples, 32000)
    arguments = [
        tmp_path,
        *flags("rules.r.refractory=3", "rules.r.catch=0.5", "rules.r.within=any", preset="birdsong"),
    ]
    expected = timeless(analysed(*arguments))
    assert len(of_type(expected, "trigger")) == 3
    for _ in range(2):
        assert timeless(analysed(*arguments, "--resume", tmp_path / "kept")) == expected


def test_a_restored_pipeline_decides_as_an_unbroken_one(expected):
    rules = {"long": {"feature": "duration", "above_percentile": 70}, "some": {"catch": 0.1}}
    settings, state, events = echoic.load_settings("birdsong", None, {"rules": rules}), None, []
    for part in np.split(DURATIONS, 20):
        pipeline = echoic.Pipeline(settings, echoic.Origin("rows", "table"))
        if state:
            pipeline.restore(state, downtime=1)
        for place, length in enumerate(part):
            events += pipeline.push(echoic.Row(place / 2, place / 2 + length, "a"))
        state = pipeline.state()
    fields = ("type", "rule", "catch")
    assert decisions({key: getattr(event, key, None) for key in fields} for event in events) == expected


def test_a_live_restart_keeps_the_percentile_the_catch_trials_and_a_freeze(bench, tmp_path):
    rules = [*RULES, *flags("rules.some.catch=0.5", "mqtt.control=true")]
    rows = [(place / 50, place / 50 + length / 10, "a") for place, length in enumerate(DURATIONS[:60])]
    whole = decisions(analysed(write_table(tmp_path / "all.csv", rows), *rules))
    for part in (rows[:30], rows[30:]):
        source = write_table(tmp_path / "part.csv", part)
        assert bench.listen(*flags(source=source, state=tmp_path), *rules).wait(30) == 0
    assert decisions(exported(tmp_path)) == whole

    broker = bench.mosquitto()
    subscriber, arguments = (
        bench.subscribe(broker.port),
        flags(source="mqtt", mqtt=broker.url, state=tmp_path),
    )
    run = bench.listen(*arguments, *rules)
    for command in ("freeze", '{"command": "mask"}', '{"command": "mask", "seconds": 600}'):
        bench.publish(broker.port, "echoic/main/control", command)
    bench.publish(broker.port, "echoic/main/symbol", "a")
    assert wait_for(lambda: subscriber.events("surprise"))[0]["masked"]
    assert [ack["ok"] for ack in subscriber.of_topic("/ack")] == [True, False, True]
    run.send_signal(signal.SIGTERM)
    subscriber.wait_for_state("stopped")
    assert run.wait(30) == 0
    bench.listen(*arguments, *rules)
    assert subscriber.wait_for_state("listening")["frozen"]

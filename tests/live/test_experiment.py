"""A learning experiment: rules that change as it runs, its recordings and its figure."""

import csv
import io
import json
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import echoic
from echoic.formats.annotations import read_annotation
from echoic.stream.live.rule_book import RuleBook
from echoic.stream.state import recorder
from echoic.stream.state.clips import Clips
from echoic.stream.state.recorder import Recorder
from support import rig
from support.inputs import write_audio, write_table
from support.jack_witness import RATE, Witness
from support.rig import exported, flags, of_type, wait_for
from support.simulated_week import live_a_week
from support.synthetic_song import sing

FROZEN = Path(__file__).parents[1] / "formats/experiment-1"


def test_three_days_from_the_first_threshold_to_the_figure(tmp_path, bird):
    rng = np.random.default_rng(0)

    def bouts(day):
        factors = rng.permutation(1.02**day * np.linspace(0.985, 1.015, 10))
        return [
            resample_poly(sing("abcabdabc", 48000).samples, 1000, round(1000 * factor)) for factor in factors
        ]

    found = live_a_week(
        tmp_path, bird, "a", "at = 0.03", ((48000, bouts(day), bouts(day)) for day in range(3))
    )
    assert found.pop("percent_a_day") == pytest.approx(2, rel=0.1)
    assert found.pop("hit_rates") == pytest.approx([0.7] * 3, abs=0.1)
    assert found == {
        "matches": [60] * 3,
        "days_whose_counts_differ": 0,
        "gaps": 0,
        "bouts": 60,
        "syllables_saved": 540,
        "bouts_with_a_misplaced_pulse": 0,
        "labels_that_differ_when_analysed_again": 0,
    }


def test_a_rule_changes_with_no_gap_and_a_bad_change_leaves_the_old_one(bench):
    def write(duration, more=""):
        config.write_text(
            f'preset = "tones"\nsource = "mic:system"\nstate = "."\n{more}\n'
            "actions = { late = 5, hears_playback = false }\n"
            f'mqtt = {{ control = true, url = "{broker.url}" }}\nrules.go.play.duration = {duration}'
        )

    def plays(duration):
        count = len(witness.sounds())
        return wait_for(
            lambda: any(
                abs((last - first) / RATE - duration) < 0.002 for first, last in witness.sounds()[count:-1]
            )
        )

    def refusal(command):
        count = len(subscriber.of_topic("/ack"))
        bench.publish(broker.port, "echoic/main/control", json.dumps(command))
        return wait_for(lambda: subscriber.of_topic("/ack")[count:])[0]["error"]

    bench.jack()
    broker, config = bench.mosquitto(), bench.folder / "rules.toml"
    subscriber, change = bench.subscribe(broker.port), {"command": "rule", "rule": "go"}
    write(0.02)
    with Witness() as witness:
        run = bench.listen("--config", config, "--arm")
        witness.wire()
        assert not refusal(change | {"set": {"play": {"duration": 0.04}}})
        plays(0.04)
        for keys, words in (
            ({"belwo": 1}, "did you mean rules.go.below"),
            ({"label": "c"}, "but the labels are"),
            ({"play": {"level_db": 0}}, "above the cap"),
            ({"play": {"file": "x.wav"}}, "reload"),
            ({"serial_byte": 1}, "restart"),
        ):
            assert words in refusal(change | {"set": keys})
        assert "no rule og" in refusal(change | {"rule": "og", "set": {"catch": 0.5}})
        write(0.06, "seed = 1")
        assert "seed changed" in refusal({"command": "reload"})
        plays(0.04)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 0
        write(0.02)
        run = bench.listen("--config", config, "--arm")
        witness.wire()
        plays(0.04)
        write(0.06)
        run.send_signal(signal.SIGUSR1)
        plays(0.06)
    log = exported(bench.folder)
    changes = [json.loads(one["reason"]) for one in of_type(log, "decision") if one["outcome"] == "changed"]
    assert [rule["play"].get("duration", 0.04) for rule in changes] == [0.04, 0.06]
    assert not [gap for gap in of_type(log, "gap") if gap["cause"] != "overflow"]  # A busy machine has those.


def test_released_changes_hold_until_the_settings_own_rule_is_edited(tmp_path):
    shutil.copy(FROZEN / "rules.json", tmp_path)
    for given, expected in ((600, 610), (605, 605)):
        settings = echoic.load_settings(
            "birdsong", None, {"rules.pitch": {"feature": "frequency_hz", "below": given}}
        )
        assert RuleBook(settings, tmp_path, None).rules["pitch"].below == expected


def test_a_released_model_has_its_pitch():
    assert echoic.FittedModel.load(FROZEN / "bird.npz").contours.at("a", 0.03) == pytest.approx(700, rel=0.01)


def test_a_long_bout_is_kept_whole_in_a_clip_and_in_parts_past_the_limit(tmp_path, monkeypatch):
    song, start = sing("abc" * 140, 16000), echoic.Origin("cage", "audio", 16000)
    samples = np.rint(song.samples * 2**15) / 2**15
    keys = {"recorder.folder": tmp_path, "clips.of": ["bout"]}
    settings, source = (
        echoic.load_settings("birdsong", None, keys),
        SimpleNamespace(origin=start, clock=echoic.StreamClock()),
    )
    monkeypatch.setattr(recorder, "LONGEST_SECONDS", 15)
    keepers = Recorder(settings, source, bool), Clips(settings.clips, tmp_path, 16000)
    pipeline = echoic.Pipeline(settings, start, clock=source.clock)
    for block in [*np.array_split(samples, 500), None]:
        for keeper in keepers if block is not None else ():
            keeper.hear(round(pipeline.time * 16000), block, block)
        events = pipeline.finish() if block is None else pipeline.push(block)
        for keeper in keepers:
            keeper.offer(events)
            keeper.write(finished=block is None)
    parts = sorted(tmp_path.rglob("*.wav"))
    assert len(parts) == 3
    assert np.array_equal(np.concatenate([soundfile.read(part)[0] for part in parts]), samples)
    assert sum(len(read_annotation(part.with_suffix(".csv"))) for part in parts) == 420
    assert soundfile.info(next(tmp_path.rglob("*.flac"))).frames == len(samples)


def test_a_replay_keeps_its_further_channel_and_a_bout_that_cannot_be_saved_is_an_error(tmp_path):
    song = sing("abcabc", 48000).samples
    file = write_audio(tmp_path / "in.wav", np.column_stack([song, 0 * song, -song]), subtype="PCM_24")
    options = [
        *rig.ANY_PORTS,
        *flags(f"recorder.folder={tmp_path}", "recorder.channels=[3]", source=file, preset="birdsong"),
    ]
    assert rig.echoic("run", *options).returncode == 0
    (saved,) = (tmp_path / "main").glob("*/*.wav")
    assert np.array_equal(soundfile.read(saved)[0], soundfile.read(file)[0][:, ::2])
    shutil.rmtree(saved.parent)
    saved.parent.touch()
    result = rig.echoic("run", *options)
    assert (result.returncode, "1 bouts could not be saved" in result.stderr) == (1, True)


def test_a_live_file_gives_the_days_of_the_log_and_streams_are_never_pooled(tmp_path, run):
    table = write_table(
        tmp_path / "in.csv", [(n / 50, n / 50 + (0.005, 0.01)[n % 2], "a") for n in range(10)]
    )
    rule = flags(
        "rules.r.feature=duration",
        "rules.r.above=0.007",
        "rules.r.mqtt_topic=a",
        source=table,
        preset="tones",
    )
    for stream in "uv":
        options = flags(stream=stream, state=tmp_path, jsonl=tmp_path / "live.jsonl")
        assert rig.echoic("run", *rig.ANY_PORTS, *rule, *options).returncode == 0
    days = ("export", "--format", "days")
    (row,) = csv.DictReader(io.StringIO(logged := run(*days, "--stream", "u", "--state", tmp_path).out))
    assert [row[key] for key in ("feature", "hit_rate", "actions_not_delivered")] == ["duration", "0.5", "5"]
    assert run(*days, tmp_path / "live.jsonl", "--stream", "u").out == logged
    assert "choose from u, v" in run(*days, tmp_path / "live.jsonl", status=1).err


def test_a_rule_that_a_command_made_stays_out_of_another_experiment(tmp_path):
    own, other = (
        echoic.load_settings("tones", None, {f"rules.{name}.label": "1"}) for name in ("go", "stop")
    )
    book = RuleBook(own, tmp_path, None)
    book.keep(book.asked_by(echoic.commands.Rule("new", {"label": "2"})), is_reloaded=False)
    assert [list(RuleBook(settings, tmp_path, None).rules) for settings in (own, other)] == [
        ["go", "new"],
        ["stop"],
    ]

"""One bird among echoes, neighbours and strangers, fitted in each of the three ways."""

import runpy
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import echoic
from support.altered_song import changed
from support.inputs import heard, labels, write_audio, write_table
from support.rig import analysed, exported, flags, of_type
from support.rig import echoic as command
from support.shared_data import SHARED, needs_shared
from support.synthetic_room import in_a_room, stranger
from support.synthetic_song import sing

RATE, MOTIFS = 48000, "abcabdabdabc"
SONG = sing(MOTIFS * 3, RATE, seed=77, lead_s=1)
EMPTY_ROOM = in_a_room(np.zeros(20 * RATE), RATE, 78)
ANY_RULE = {"any": {"max_per_minute": 9999}}


def record(folder, *, room, annotated):
    folder.mkdir()
    for seed in range(5):
        song = sing(MOTIFS * 4, RATE, seed=seed, lead_s=1)
        write_audio(folder / f"{seed}.wav", in_a_room(song.samples, RATE, seed) if room else song.samples)
        if annotated:
            write_table(folder / f"{seed}.csv", zip(song.onsets, song.offsets, MOTIFS * 4, strict=True))
    return folder


def fitted(folder, *arguments):
    result = command("fit", *arguments, "--preset", "birdsong", "--out", folder / "model.npz")
    assert result.returncode == 0, result.stderr
    return folder / "model.npz", result.stderr


def empty_rooms(folder):
    return [
        write_audio(folder / f"empty-{seed}.wav", in_a_room(np.zeros(14 * RATE), RATE, 10 + seed))
        for seed in range(2)
    ]


def named(samples, model):
    return [label for label in labels(heard(samples, "birdsong", model=model)) if label != "-"]


def test_with_labels_made_in_the_room(tmp_path):
    folder = record(tmp_path / "song", room=True, annotated=True)
    for file in empty_rooms(folder):
        write_table(file.with_suffix(".csv"), [])
    with (folder / "0.csv").open("a") as table:
        table.write("0.4,0.45,lost\n")
    model, messages = fitted(tmp_path, folder, "--labels")
    assert "held-out syllables" in messages
    assert "cannot find these types more often than not: lost;" in messages
    assert named(in_a_room(SONG.samples, RATE, 79), model) == list(MOTIFS * 3)
    events = heard(EMPTY_ROOM, "birdsong", model=model, rules=ANY_RULE)
    assert set(labels(events)) <= {"-"}
    assert of_type(events, "early") == of_type(events, "trigger") == []


def test_with_clean_song_and_the_room_without_the_bird(tmp_path):
    model, _ = fitted(
        tmp_path, record(tmp_path / "song", room=False, annotated=False), "--room", *empty_rooms(tmp_path)
    )
    assert echoic.load_model(model).label_counts() == {"a": 80, "b": 80, "c": 40, "d": 40}
    assert named(in_a_room(SONG.samples, RATE, 79), model) == list(MOTIFS * 3)
    assert named(EMPTY_ROOM, model) == []


def test_with_the_room_alone(tmp_path):
    folder = record(tmp_path / "song", room=True, annotated=False)
    empty_rooms(folder)
    model, messages = fitted(tmp_path, folder, "--set", "fit.effort=0.6")
    assert "Teaching itself" in messages
    found = named(in_a_room(SONG.samples, RATE, 79), model)
    assert len(found) == 36
    assert len(set(zip(found, MOTIFS * 3, strict=True))) == len(set(found))  # No label stands for two types.
    assert len(named(EMPTY_ROOM, model)) <= 1


def test_a_room_needs_a_bird(tmp_path):
    table = write_table(tmp_path / "tune.csv", [(0, 1, "a")])
    assert (
        "is a corpus"
        in command("fit", table, "--room", table, "--preset", "midi", "--out", tmp_path / "m").stderr
    )
    silent = write_audio(tmp_path / "tune.wav", EMPTY_ROOM[:RATE])
    write_table(table, [])
    assert (
        "no recording of song"
        in command("fit", silent, "--preset", "birdsong", "--out", tmp_path / "m").stderr
    )


@pytest.mark.parametrize("format_", [1, 2])
def test_strangers_and_bursts_of_noise_fire_no_rule(bird, format_):
    model = bird if format_ == 2 else Path(__file__).parents[1] / "formats/1/bird.npz"
    rng = np.random.default_rng(0)
    bursts = np.concatenate([np.pad(rng.normal(0, 0.05, rng.integers(900, 9000)), 7000) for _ in range(20)])
    for sound in (stranger(RATE, 10), bursts):
        events = heard(sound + rng.normal(0, 1e-3, len(sound)), "birdsong", model=model, rules=ANY_RULE)
        assert of_type(events, "trigger") == []
        assert len(of_type(events, "early")) <= (format_ == 1)


@pytest.mark.parametrize(
    "change",
    [{"pitch": 1.08}, {"pitch": 0.92}, {"tempo": 1.15}, {"tempo": 0.85}, {"decibels": 10}, {"decibels": -10}],
    ids=str,
)
def test_the_bird_changed_is_still_the_bird(bird, change):
    samples, _ = changed(**change)(SONG.samples, RATE, [])
    events = heard(samples, "birdsong", model=bird, rules={"branch": {"after": "ab", "label": "c"}})
    assert labels(events) == list(MOTIFS * 3)
    assert len(of_type(events, "trigger")) == 6


def test_a_stimulus_does_not_make_the_bird_a_stranger(bird):
    samples = SONG.samples.copy()
    pipeline = echoic.Pipeline(
        echoic.load_settings("birdsong", None, {"model": bird}), echoic.Origin("mic", "audio", RATE)
    )
    for onset in np.array(SONG.onsets)[[label == "c" for label in MOTIFS * 3]] + 0.03:
        samples[round(onset * RATE) :][:1920] += np.random.default_rng(0).uniform(-0.2, 0.2, 1920)
        pipeline.mask(onset, onset + 0.045)
    assert [event.label for event in pipeline.push(samples) if event.type == "early"] == list(MOTIFS * 3)


@needs_shared
def test_a_real_bird_in_an_aviary_gets_its_stimuli_live(bench, tmp_path):
    scenes, song = runpy.run_path(str(SHARED / "scenes.py")), SHARED / "data/song"
    for part in ("train", "test"):
        others = [song / other / part for other in ("bl26lb16", "bird0")]
        scenes["render"](scenes["SCENES"]["aviary"], song / "gy6or6" / part, tmp_path / part, others)
    model, _ = fitted(tmp_path, tmp_path / "train", "--labels", "--set", "fit.effort=0.3")
    files = sorted((tmp_path / "test").glob("*.flac"))
    files = [files[0], *[file for file in files if "absent" not in file.name][:2]]
    sung = "".join(line[-1] for file in files for line in file.with_suffix(".csv").read_text().split()[1:])
    scene = write_audio(
        tmp_path / "scene.wav",
        resample_poly(np.concatenate([soundfile.read(file)[0] for file in files]), 3, 2),
    )
    rule = flags(
        "rules.r.after=de", "rules.r.label=e", "rules.r.play.duration=0.01", preset="birdsong", model=model
    )
    assert len(of_type(analysed(scene, *rule), "trigger")) == sung.count("dee") > 5

    bench.jack()
    run = bench.listen(
        *rule,
        *flags("actions.hears_playback=false", "actions.late=0.5", source="mic:system", state=tmp_path),
        "--arm",
    )
    assert bench.play(scene).wait(90) == 0
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 0, run.messages
    log = exported(tmp_path)
    played = [entry for entry in log if entry.get("action") == "play" and entry["outcome"] == "delivered"]
    assert sung.count("dee") - len(of_type(log, "gap")) <= len(played) <= sung.count("dee")

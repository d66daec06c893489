"""Files that a release wrote, from synthesised input. Never remake them: a new format gets a folder."""

import shutil
from pathlib import Path

import pytest

import echoic
from echoic.blocks import Midi
from echoic.stream.state import checkpoint
from support.inputs import events_of, heard, labels
from support.rig import exported, of_type
from support.synthetic_song import sing

SECOND, THIRD = (Path(__file__).with_name(name) for name in "23")


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "stored"))


def test_a_bird(stored):
    events = heard(sing("abcabd", 48000, seed=9).samples, "birdsong", model=stored / "bird.npz")
    assert labels(events) == list("abcabd") == [event["label"] for event in of_type(events, "early")]


def test_a_corpus(stored):
    notes = [Midi(place / 4, 0x90, key, 64) for place, key in enumerate([60, 62, 64])]
    events = events_of(notes, "midi", echoic.Origin("keys", "midi"), model=stored / "corpus.npz")
    assert of_type(events, "surprise")[-1]["ppm"]["long_term_information_content"] < 1


def test_sequence_models(stored):
    decay, classic = echoic.PPMDecay(3, order_bound=2), echoic.PPM(3)
    for model in (decay, classic):
        model.model_sequence([0, 1, 2] * 5, range(15))
    assert echoic.PPMDecay.load(stored / "ppm_decay.npz").update(0, 15) == pytest.approx(decay.update(0, 15))
    assert echoic.PPM.load(stored / "ppm.npz").update(0) == pytest.approx(classic.update(0))


def test_settings_a_log_and_a_checkpoint(stored):
    settings = echoic.load_settings(None, stored / "settings.toml")
    assert settings.rules["branch"].label == ("c",)
    assert labels(exported(stored)) == list("abc" * 8)
    pipeline = echoic.Pipeline(settings, echoic.Origin("song", "audio", 48000))
    checkpoint.resume(pipeline, None, stored / "main")
    events = pipeline.push(sing("cba", 48000).samples) + pipeline.finish()
    assert [event.label for event in events if event.type == "surprise"] == list("cba")


def test_a_bird_of_format_1_is_the_same_once_saved_again(stored):
    echoic.FittedModel.load(stored / "bird.npz").save(stored / "again.npz")
    song = sing("abcabd", 48000, seed=9).samples
    assert heard(song, "birdsong", model=stored / "again.npz") == heard(
        song, "birdsong", model=stored / "bird.npz"
    )


@pytest.mark.parametrize("folder", [SECOND, THIRD])
def test_a_bird_with_an_ear(folder):
    stranger = heard(sing("xyzxzy" * 12, 48000).samples, "birdsong", model=folder / "bird.npz")
    assert [event["cause"] for event in of_type(stranger, "change")] == ["stranger"]
    events = heard(sing("abcabd", 48000, seed=9).samples, "birdsong", model=folder / "bird.npz")
    assert labels(events) == list("abcabd") == [event["label"] for event in of_type(events, "early")]


def test_a_checkpoint_with_rules(tmp_path):
    stored = Path(shutil.copytree(SECOND, tmp_path / "stored"))
    pipeline = echoic.Pipeline(
        echoic.load_settings(None, stored / "settings.toml"), echoic.Origin("song", "audio", 48000)
    )
    checkpoint.resume(pipeline, None, stored / "main")
    events = pipeline.push(sing("cba" * 4, 48000).samples) + pipeline.finish()
    assert [event.label for event in events if event.type == "surprise"] == list("cba" * 4)
    assert any(event.type == "trigger" for event in events)  # A percentile would otherwise need 20 values.


def test_a_checkpoint_that_knows_its_singer(tmp_path):
    pipeline = echoic.Pipeline(echoic.load_settings("birdsong"), echoic.Origin("song", "audio", 48000))
    checkpoint.resume(pipeline, None, Path(shutil.copytree(THIRD / "main", tmp_path / "main")))
    events = pipeline.push(sing("xyz" * 20, 48000).samples)
    assert [event.signal for event in events if event.type == "change"] == ["singer"]

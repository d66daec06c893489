import json

import numpy as np
import pytest

import echoic
from echoic.config.settings import InputSettings
from echoic.errors import InputError, SettingsError
from echoic.formats.files import open_file
from support import rig
from support.inputs import labels, write_audio
from support.synthetic_song import sing

SONG = sing("abcabc", 48000).samples
TRIGGERS = 0.8 * (np.arange(len(SONG)) % 1600 < 200)
HISS = np.random.default_rng(0).normal(0, 2e-4, len(SONG))


def stereo(folder, first, second):
    return write_audio(folder / "two.wav", np.column_stack([first, second]))


def printed(text):
    return labels([json.loads(line) for line in text.splitlines()])


@pytest.mark.parametrize("second", [-SONG, TRIGGERS, 0 * SONG])
def test_the_first_channel_is_heard_alone(tmp_path, run, second):
    assert printed(run("analyse", stereo(tmp_path, SONG, second), "--preset", "birdsong").out) == list(
        "abcabc"
    )


def test_another_channel_or_the_mix_can_be_chosen(tmp_path):
    def heard(channel):
        return np.concatenate(list(open_file(path, InputSettings(channel=channel)).blocks()))

    path = stereo(tmp_path, SONG, HISS)
    assert heard(2) == pytest.approx(HISS)
    assert heard("Mix") == pytest.approx((SONG + HISS) / 2, abs=1e-7)
    with pytest.raises(InputError, match="has only 2"):
        heard(3)
    with pytest.raises(SettingsError, match="or mix"):
        echoic.load_settings("tones", None, {"input.channel": 0})


@pytest.mark.parametrize("offset", [0, 0.01])
def test_a_dead_first_channel_is_not_a_quiet_bird(tmp_path, run, offset):
    path = stereo(tmp_path, offset + 0 * SONG, SONG)
    assert "set input.channel=2" in run("analyse", path, "--preset", "birdsong", status=1).err
    assert not run("analyse", path, "--preset", "birdsong", "--set", "input.channel=1").err


def test_workers_say_which_channel_is_heard_and_that_it_is_faint(tmp_path):
    path = stereo(tmp_path, HISS, SONG)
    for _ in range(2):
        said = rig.echoic("analyse", path, "--preset", "birdsong", "--resume", tmp_path / "kept").stderr
        assert (said.count("hearing channel 1 alone"), said.count("far quieter than channel 2")) == (1, 1)


@pytest.mark.parametrize(("first", "sung"), [(-SONG, "abcabc"), (0 * SONG, "")])
def test_a_pipe_has_the_same_default(tmp_path, first, sung):
    np.column_stack([first, SONG]).astype("<f4").tofile(raw := tmp_path / "raw")
    options = rig.flags("input.rate=48000", "input.channels=2", "input.format=f32le", source="-", jsonl="-")
    with raw.open("rb") as pipe:
        result = rig.echoic("run", *rig.ANY_PORTS, *options, "--preset", "birdsong", stdin=pipe)
    assert printed(result.stdout) == list(sung)
    assert "hearing channel 1 alone" in result.stderr
    assert ("far quieter" in result.stderr) == (not sung)

import pytest

from echoic.config.describe import as_toml
from echoic.config.load import load_settings, parse_assignment
from echoic.config.presets import PRESETS
from echoic.errors import SettingsError


def test_overrides_beat_the_file_which_beats_the_preset(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('\ufeffPreset = "Tones"\r\n[PPM]\r\nnoise = 0.1\r\nltm-half-life = 2\r\n')
    overrides = dict(map(parse_assignment, ["ppm.noise=0.2", "stream=007", "tones.frequencies=[440, 880]"]))
    settings = load_settings(None, file, overrides)
    assert (settings.ppm.noise, settings.ppm.ltm_half_life, settings.ppm.buffer_length_items) == (0.2, 2, 15)
    assert (settings.stream, settings.tones.frequencies) == ("007", (440, 880))


@pytest.mark.parametrize("preset", PRESETS)
def test_printed_settings_load_again(tmp_path, preset):
    settings = load_settings(preset, None, {"stream": 'cage "1" é'})
    (tmp_path / "all.toml").write_text(as_toml(settings))
    assert load_settings(None, tmp_path / "all.toml").model_dump() == settings.model_dump()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"ppm.half_life": 1}, "did you mean ppm.ltm_half_life"),
        ({"noise": 1}, "did you mean ppm.noise"),
        ({"ppm.noise": "0,5"}, "ppm.noise is '0,5': input should be a valid number"),
        ({"ppm.noise": "nan"}, "finite"),
        ({"change.budget": 5}, "greater than or equal to 100"),
        ({"ppm": 1}, "ppm is a section"),
        ({"version": 99}, "upgrade echoic"),
        ({"mqtt.url": "localhost"}, "write mqtt://HOST"),
    ],
)
def test_faults_name_cause_and_fix(overrides, message):
    with pytest.raises(SettingsError, match=message):
        load_settings("tones", None, overrides)


def test_a_password_is_never_shown():
    settings = load_settings("tones", None, {"mqtt.url": "mqtt://me:hunter2@127.0.0.1"})
    assert "hunter2" not in as_toml(settings) + repr(settings) + settings.model_dump_json()
    with pytest.raises(SettingsError) as refusal:
        load_settings("tones", None, {"mqtt.url": "mqtt://me:hunter2/@127.0.0.1"})
    assert "hunter2" not in str(refusal.value)

"""A setting that cannot take effect is refused, with the choices."""

import dataclasses

import pytest

import echoic
from echoic.blocks import Origin
from echoic.errors import SettingsError
from echoic.stream.live.arming import check_armable
from support.inputs import heard, tone_audio
from support.rig import of_type

AUDIO, MIDI, TABLE = Origin("mic", "audio", 48000), Origin("keys", "midi"), Origin("rows", "table")


@pytest.mark.parametrize(
    ("preset", "origin", "rule", "advice"),
    [
        ("birdsong", AUDIO, {"on": "change", "signal": "temp"}, "tempo"),
        ("tones", AUDIO, {"on": "change", "signal": "tempo"}, "information_content"),
        ("birdsong", AUDIO, {"feature": "pitch", "above": 60}, "frequency_hz"),
        ("birdsong", TABLE, {"feature": "level_db", "above": -30}, "duration"),
        ("birdsong", AUDIO, {"feature": "frequency_hz", "above": 3000, "below": 2000}, "swap them"),
        ("tones", AUDIO, {"label": "20"}, "0 to 19"),
        ("midi", MIDI, {"label": "C4"}, "60 for C4"),
        ("music", AUDIO, {"after": ["60", "128"]}, "note numbers"),
    ],
)
def test_a_rule_that_could_never_fire(preset, origin, rule, advice):
    with pytest.raises(SettingsError, match=advice):
        echoic.Pipeline(echoic.load_settings(preset, None, {"rules.r": rule}), origin)


def test_a_star_is_any_label():
    assert len(of_type(heard(tone_audio([1, 5, 9]), "tones", rules__r__label="*"), "trigger")) == 3


def test_a_moment_past_the_syllables_end(bird):
    def pipeline(label):
        rule = {"label": label, "feature": "level_db", "above": -90, "at": 0.07}
        return echoic.Pipeline(
            echoic.load_settings("birdsong", None, {"model": bird, "rules.r": rule}), AUDIO
        )

    assert pipeline("c").settings.rules
    with pytest.raises(SettingsError, match=r"lasts at most 0\.04"):
        pipeline("b")


def test_a_syllable_cannot_be_armed_without_a_model():
    settings = echoic.load_settings("birdsong", None, {"rules.r.label": "c"})
    check_armable(settings, TABLE)
    with pytest.raises(SettingsError, match="--model"):
        check_armable(settings, AUDIO)


def test_a_file_of_streams_needs_one_to_be_chosen(tmp_path):
    (file := tmp_path / "aviary.toml").write_text('preset = "birdsong"\n[streams.a]\nseed = 4\n')
    assert echoic.load_settings(None, file).seed == 4
    file.write_text(file.read_text() + "[streams.b]\n")
    with pytest.raises(SettingsError, match="choose from a, b"):
        echoic.load_settings(None, file)


def test_a_key_that_is_set_to_its_default_wins_over_the_model(bird):
    model, default = echoic.FittedModel.load(bird), echoic.load_settings("birdsong").birdsong.smoothing_s
    model = dataclasses.replace(model, birdsong=model.birdsong.model_copy(update={"smoothing_s": 0.01}))
    for given, expected in (({}, 0.01), ({"birdsong.smoothing_s": default}, default)):
        assert (
            model.applied_to(echoic.load_settings("birdsong", None, given)).birdsong.smoothing_s == expected
        )

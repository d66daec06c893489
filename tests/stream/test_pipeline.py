import json
import math

import jsonschema
import numpy as np
import pytest

import echoic
from echoic.blocks import Lost, Origin, Row, Tick
from echoic.config.presets import PAPER_MODELS
from echoic.events import from_json, json_schema, to_json
from support.inputs import events_of, heard, labels, melody_audio, tone_audio, transition
from support.rig import of_type
from support.synthetic_song import sing

RATE = 48000
TABLE = Origin("table", "table")


def recording(preset):
    """Two bouts in light noise, with some invalid samples in the second."""
    part = {
        "tones": lambda: tone_audio(transition(), 0.025),
        "music": lambda: melody_audio([60, 62, 62, 67, 55], RATE, gap=0.05),
        "birdsong": lambda: sing("abc" * 5, RATE, noise=0).samples,
    }[preset]()
    audio = np.concatenate([part, np.zeros(4 * RATE), part]).astype(np.float32)
    audio += np.random.default_rng(0).normal(0, 1e-4, len(audio))
    audio[[-30000, -29900, -20000]] = np.nan, np.inf, 1e30
    return audio


@pytest.fixture(scope="module", params=["tones", "music", "birdsong"])
def example(request):
    audio = recording(request.param)
    return request.param, audio, heard(audio, request.param)


def test_events_do_not_depend_on_block_size(example):
    preset, audio, expected = example
    ragged = np.cumsum(np.random.default_rng(1).integers(0, 3000, 2000))
    for cuts in (np.arange(64, len(audio), 64), ragged[ragged < len(audio)], np.arange(-30100, -29000)):
        assert heard(audio, preset, cuts=cuts) == expected


def test_cutting_the_input_after_decided_leaves_an_event_unchanged(example):
    preset, audio, events = example
    rare = [event for event in events if event["type"] not in ("onset", "surprise")]
    for event in events[:: max(1, len(events) // 9) | 1] + rare:
        kept = audio[: math.ceil(event["decided"] * RATE - 1e-6)]
        assert heard(kept, preset)[event["seq"]] == event


def test_numbering_has_no_holes_and_time_never_runs_back(example):
    _, _, events = example
    assert [event["seq"] for event in events] == list(range(len(events)))
    sounds = [(event["type"], event["index"]) for event in events if event["type"] in ("onset", "surprise")]
    assert sounds == [(kind, index) for index in range(len(sounds) // 2) for kind in ("onset", "surprise")]
    assert np.all(np.diff([event["decided"] for event in events]) >= 0)
    assert all(event["hmm"] for event in of_type(events, "surprise") if event["label"] != "-")


def test_invalid_samples_are_gaps(example):
    _, audio, events = example
    gaps = [(round(gap["onset"] * RATE) - len(audio), gap["cause"]) for gap in of_type(events, "gap")]
    assert gaps == [(-30000, "invalid"), (-20000, "invalid")]


def test_events_fit_the_schema_and_read_back(example):
    validator = jsonschema.Draft202012Validator(json_schema())
    for event in example[2][-60:]:
        text = json.dumps(event, allow_nan=False)
        validator.validate(json.loads(text))
        assert json.loads(to_json(from_json(text))) == json.loads(text)
    assert not validator.is_valid(example[2][0] | {"seq": -1})


def test_lost_input_advances_the_clock_and_ends_the_context():
    tones = tone_audio([1, 2, 3])
    events = events_of([tones, Lost(2.0, "overflow"), tones], "tones", Origin("card", "audio", RATE))
    (gap,) = of_type(events, "gap")
    after = of_type(events, "surprise")[3]
    assert (gap["onset"], gap["offset"]) == pytest.approx((0.15, 2.15))
    assert after["onset"] == pytest.approx(2.15, abs=0.001)
    assert after["ppm"]["model_order"] == 0


def test_integer_and_double_samples_mean_the_same():
    whole = np.round(tone_audio([1, 2, 3]) * 32768).astype(np.int16)
    assert heard(whole, "tones") == heard(whole / 32768.0, "tones")
    with pytest.raises(echoic.EchoicError, match="one channel"):
        heard(np.zeros((100, 2)), "tones")


def rows(symbols, step, start=0.0):
    return [Row(start + place * step, None, str(symbol)) for place, symbol in enumerate(symbols)]


def noise_free(events):
    return [event["ppm"]["information_content_noise_free"] for event in of_type(events, "surprise")]


def test_a_table_gives_the_librarys_numbers():
    symbols = transition()
    model = echoic.PPMDecay(20, order_bound=4, **PAPER_MODELS["buffer-15"])
    expected = model.model_sequence(symbols, 0.05 * np.arange(len(symbols)))
    events = events_of(rows(symbols, 0.05), "tones", TABLE)
    assert noise_free(events) == pytest.approx(expected.information_content_noise_free)
    (change,) = of_type(events, "change")[:1]
    assert change["direction"] == "down"
    assert 105 <= change["change_index"] < change["index"] <= 130
    assert change["change_onset"] == pytest.approx(0.05 * change["change_index"])


def test_a_silence_starts_a_new_trial_with_fresh_models():
    trial = transition(random=30, regular=0)
    events = events_of(rows(trial, 0.05) + rows(trial, 0.05, start=3), "tones", TABLE)
    assert noise_free(events)[30:] == pytest.approx(noise_free(events)[:30])
    assert [bout["cause"] for bout in of_type(events, "bout")] == ["trial", "end"]


def test_slow_tones_are_one_trial():
    assert len(of_type(events_of(rows([1, 2] * 10, 1.5), "tones", TABLE), "bout")) == 1


def test_a_pause_ends_the_context_and_keeps_the_memory():
    events = events_of(rows("abab", 0.1) + rows("abab", 0.1, start=10), "birdsong", TABLE)
    first, again = (of_type(events, "surprise")[index]["ppm"] for index in (0, 4))
    assert again["model_order"] == 0
    assert again["information_content"] < first["information_content"]
    bout = of_type(events, "bout")[0]
    assert (bout["sounds"], bout["last_index"], bout["decided"]) == (4, 3, pytest.approx(1.3))


def test_ticks_change_nothing():
    table = rows("abab", 0.1) + rows("abab", 0.1, start=10)
    ticked = [*table[:4], Tick(0.9), Tick(1.4), Tick(9), *table[4:]]
    assert events_of(ticked, "birdsong", TABLE) == events_of(table, "birdsong", TABLE)


def test_a_rejected_sound_stays_out_of_the_models():
    clean = rows("abcabc", 0.1)
    events = events_of([*clean[:3], Row(0.25, None, "-"), *clean[3:]], "birdsong", TABLE)
    sounds = of_type(events, "surprise")
    assert labels(events) == list("abc-abc")
    assert sounds.pop(3)["ppm"] is None
    assert noise_free(sounds) == noise_free(events_of(clean, "birdsong", TABLE))


def test_the_alphabet_grows_with_the_labels():
    events = events_of(rows(range(300), 0.1), "birdsong", TABLE)
    assert np.isfinite(noise_free(events)).all()
    assert noise_free(events)[-1] > np.log2(300)


@pytest.mark.parametrize(
    ("preset", "time"), [("tones", 1.5), ("tones", 9), ("birdsong", 1.5), ("birdsong", 9)]
)
def test_the_prediction_is_the_surprise_to_come_even_after_a_pause(preset, time):
    for label in "abc":
        asked, other = (echoic.Pipeline(echoic.load_settings(preset), TABLE) for _ in range(2))
        for row in rows("abc" * 5, 0.1):
            asked.push(row), other.push(row)
        chances = asked.predict(time)
        sound, same = (pipeline.push(Row(time, None, label))[-1] for pipeline in (asked, other))
        assert sound.ppm == same.ppm
        assert chances.get(label, 1 / 20) == pytest.approx(2**-sound.ppm.information_content_noise_free)


def test_every_tone_of_the_pool_is_predicted_before_it_is_heard():
    pipeline = echoic.Pipeline(echoic.load_settings("tones"), Origin("card", "audio", RATE))
    pipeline.push(tone_audio([1, 2] * 5))
    chances = pipeline.predict()
    assert (len(chances), sum(chances.values()), max(chances, key=chances.get)) == (20, pytest.approx(1), "1")


def test_a_segmenter_can_be_passed_in():
    class EveryBlock(echoic.Segmenter):
        def push(self, samples):
            return [echoic.Start(0.0, 0.1), echoic.Sound(0.0, 0.1, 0.1, str(len(samples)), {}, None)]

        def interrupt(self, lost_samples):
            return []

    origin = Origin("card", "audio", RATE)
    pipeline = echoic.Pipeline(echoic.load_settings("tones"), origin, segmenter=EveryBlock())
    assert pipeline.push(np.zeros(4800))[-1].label == "4800"
    with pytest.raises(echoic.EchoicError, match="a new one for each source"):
        pipeline.switch(origin, remember=True)


def test_analyse_takes_an_array():
    settings, tones = echoic.load_settings("tones"), tone_audio([1, 2, 3])
    for array in (tones, np.stack([tones, tones], axis=1), (tones * 32768).astype(np.int16)):
        found = echoic.analyse(array, settings, rate=RATE)
        assert [event.label for event in found if event.type == "surprise"] == list("123")
    for array, rate, cause in ((tones, None, "sample rate"), (tones[None], RATE, "a row for each sample")):
        with pytest.raises(echoic.EchoicError, match=cause):
            list(echoic.analyse(array, settings, rate=rate))

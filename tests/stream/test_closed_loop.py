import json
import math

import numpy as np
import pytest

import echoic
from echoic.blocks import Origin, Row
from echoic.config.closed_loop import Stimulus
from echoic.errors import SettingsError
from echoic.events import Surprise
from echoic.models.early import decide
from echoic.stream.actions.stimuli import render
from support.inputs import events_of, heard, labels, transition, write_audio, write_table
from support.rig import echoic as command
from support.rig import of_type
from support.synthetic_song import sing

RATE, MOTIFS = 48000, "abcabdcbcabc"
SONG = sing(MOTIFS, RATE, seed=50)
BRANCH = {"branch": {"after": "ab", "label": "c"}}


def test_each_syllable_is_named_once_while_it_sounds(bird):
    events = heard(SONG.samples, "birdsong", model=bird)
    early = of_type(events, "early")
    assert [(event["index"], event["label"]) for event in early] == list(enumerate(MOTIFS))
    assert np.median([event["decided"] for event in early] - np.array(SONG.onsets)) < 0.015
    assert all(event["decided"] < offset for event, offset in zip(early, SONG.offsets, strict=True))


def test_early_events_and_triggers_are_causal_and_ignore_block_size(bird):
    rules = BRANCH | {"pitch": {"label": "c", "feature": "frequency_hz", "above": 1000}}
    events = heard(SONG.samples, "birdsong", model=bird, rules=rules)
    assert (
        heard(SONG.samples, "birdsong", cuts=range(61, len(SONG.samples), 61), model=bird, rules=rules)
        == events
    )
    for event in of_type(events, "trigger") + of_type(events, "early")[:3]:
        cut = SONG.samples[: math.ceil(event["decided"] * RATE - 1e-6)]
        assert heard(cut, "birdsong", model=bird, rules=rules)[event["seq"]] == event


def test_the_decision_matches_a_softmax():
    rng = np.random.default_rng(0)
    weights, biases, mix, frames, cues = (
        rng.normal(size=s) for s in ((3, 4, 6), (3, 4), (3, 4), (2, 2), (4, 4))
    )
    chances = np.exp(weights[1, :, :4] @ frames.ravel() + biases[1] + cues @ mix[1])
    by_label = np.array([chances[3], chances[0] + chances[2], chances[1]]) / chances.sum()
    found = decide(weights, biases, mix, frames, cues, np.array([0, 1, 0, -1]))
    assert found == (by_label.argmax() - 1, pytest.approx(by_label.max()))


def test_a_branch_rule_fires_on_its_syllable_in_its_context_only(bird):
    triggers = of_type(heard(SONG.samples, "birdsong", model=bird, rules=BRANCH), "trigger")
    assert [(event["index"], event["reason"]) for event in triggers] == [
        (2, "c after a b"),
        (11, "c after a b"),
    ]


@pytest.mark.parametrize(("at", "count"), [(0.02, 0), (0.07, 4)])
def test_a_pitch_rule_measures_at_its_time_in_the_syllable(bird, at, count):
    rule = {"label": "c", "feature": "frequency_hz", "at": at, "above": 1400}
    triggers = of_type(heard(SONG.samples, "birdsong", model=bird, rules={"high": rule}), "trigger")
    assert [event["decided"] - event["onset"] for event in triggers] == pytest.approx([at] * count, abs=0.004)


def fired(rule, symbols="a" * 1000, step=0.1, preset="birdsong", durations=None, **overrides):
    rows = [
        Row(n * step, n * step + (0.01 if durations is None else durations[n]), str(s))
        for n, s in enumerate(symbols)
    ]
    return of_type(events_of(rows, preset, Origin("t", "table"), rules={"r": rule}, **overrides), "trigger")


def test_refractory_time_rate_cap_and_delay():
    assert len(fired({"refractory": 0.95})) == 100
    assert len(fired({"max_per_minute": 7})) == 14
    assert fired({"delay": 0.5})[0]["due"] == pytest.approx(0.51)


def test_catch_trials_follow_the_seed():
    first, again, other = (
        [e["catch"] for e in fired({"catch": 0.2}, step=0.3, seed=seed)] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert np.mean(first) == pytest.approx(0.2, abs=0.04)


def test_a_running_percentile_follows_drift():
    durations = np.linspace(0.02, 0.03, 1000) + np.random.default_rng(0).uniform(0, 0.05, 1000)
    assert len(
        fired({"feature": "duration", "above_percentile": 70}, step=0.3, durations=durations)
    ) == pytest.approx(300, abs=40)


def test_patterns_surprise_and_change():
    assert [e["index"] for e in fired({"after": ["a|b", "*"], "label": "c"}, "axcbxcxxc")] == [2, 5]
    assert [e["index"] for e in fired({"feature": "surprise", "above": 6}, "ab" * 50 + "b")] == [100]
    (trigger,) = fired({"on": "change"}, transition(), 0.05, "tones")
    assert trigger["reason"] == "change in information_content"


def test_our_own_playback_neither_triggers_nor_teaches(bird):
    pipeline = echoic.Pipeline(
        echoic.load_settings("birdsong", None, {"model": bird, "rules": {"any": {"within": "any"}}}),
        Origin("mic", "audio", RATE),
    )
    before = pipeline.state()
    pipeline.mask(SONG.onsets[0] + 0.03, 99)
    events = pipeline.push(SONG.samples)
    sounds = [event for event in events if isinstance(event, Surprise)]
    assert [(sound.label, sound.masked) for sound in sounds] == [("a", True)] + [("-", True)] * 11
    assert sum(event.type == "trigger" for event in events) == 1
    after = pipeline.state()
    assert np.array_equal(before["hmm"]["means"], after["hmm"]["means"])
    assert before["label/ppm"]["ngram_ltm_count"].sum() + 5 >= after["label/ppm"]["ngram_ltm_count"].sum()


def test_frozen_models_neither_learn_nor_fade():
    pipeline = echoic.Pipeline(echoic.load_settings("midi"), Origin("t", "table"))

    def bits(start):
        events = [
            event
            for n, label in enumerate("abcx")
            for event in pipeline.push(Row(start + n / 10, None, label))
        ]
        return [event.ppm.information_content for event in events if isinstance(event, Surprise)]

    bits(0)
    pipeline.freeze()
    assert bits(100) == bits(200) == bits(9000)
    pipeline.freeze(False)
    assert bits(9100)[1] > bits(9104)[1]


def test_rehearsal_reports_hits_misses_and_false_triggers(bird, tmp_path):
    write_audio(tmp_path / "song.wav", SONG.samples)
    write_table(tmp_path / "song.csv", zip(SONG.onsets, SONG.offsets, "abcabccbcabd", strict=True))
    rule = ["--set", "rules.b.after=ab", "--set", "rules.b.label=c", "--set", "rules.b.serial_byte=1"]
    result = command("analyse", tmp_path, "--preset", "birdsong", "--model", bird, *rule)
    score = json.loads(result.stderr[result.stderr.index("{") :])["rehearsal"]["b"]
    assert [score[key] for key in ("targets", "hits", "misses", "false_triggers")] == [2, 1, 1, 1]
    assert score["ms_after_onset"]["p50"] < 15
    assert labels(map(json.loads, result.stdout.splitlines())) == list(MOTIFS)


def test_a_misspelt_label_is_refused(bird):
    with pytest.raises(SettingsError, match="names 'z'"):
        heard(SONG.samples, "birdsong", model=bird, rules={"r": {"after": "az"}})


def test_stimuli_have_ramps_and_their_level(tmp_path):
    file = write_audio(tmp_path / "call.wav", np.ones(2205), 22050)
    for stimulus in (Stimulus(), Stimulus(frequency_hz=1000), Stimulus(file=file, level_db=-20)):
        wave = render(stimulus, RATE, 0)
        assert len(wave) == (4800 if stimulus.file else 1920)
        assert 20 * np.log10(np.abs(wave).max()) == pytest.approx(stimulus.level_db)
        assert np.abs(wave[[0, 1, -2, -1]]).max() < 0.002 * np.abs(wave).max()

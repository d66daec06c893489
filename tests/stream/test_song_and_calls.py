import numpy as np
import pytest

import echoic
from support.inputs import events_of, heard, tone_audio
from support.rig import of_type
from support.synthetic_song import sing

RATE = 48000
CALLS = sing("aaaa", RATE, gap_s=0.6, seed=1).samples, sing("a", RATE, gap_s=1.5, lead_s=1.2, seed=2).samples
SONG = sing("abcabd", RATE, seed=3).samples


@pytest.mark.parametrize("with_model", [False, True])
def test_rules_fire_within_song_unless_told_otherwise(bird, with_model):
    rules = {"song": {"label": "a"}, "always": {"label": "a", "within": "any"}}
    events = heard(
        np.concatenate([*CALLS, SONG]), "birdsong", rules=rules, model=bird if with_model else None
    )
    assert [(bout["kind"], bout["sounds"]) for bout in of_type(events, "bout")] == [
        ("calls", 4),
        ("calls", 1),
        ("song", 6),
    ]
    fired = {name: [e["index"] for e in of_type(events, "trigger") if e["rule"] == name] for name in rules}
    assert fired == {"song": [8], "always": [0, 1, 2, 3, 4, 5, 8]}


def test_a_call_that_is_passed_over_is_logged():
    settings = echoic.load_settings("birdsong", None, {"rules.r.label": "a"})
    pipeline = echoic.Pipeline(settings, echoic.Origin("mic", "audio", RATE))
    pipeline.push(CALLS[0])
    assert not pipeline.is_singing
    assert [decision.reason for decision in pipeline.take_withheld()] == ["a, but not within song"] * 4
    pipeline.push(SONG)
    assert pipeline.is_singing


@pytest.mark.parametrize(
    ("labels", "gap", "kind"),
    [
        ("aaaaaa", 0.2, "calls"),
        ("aaaaaa", 0.03, "song"),
        ("abab", 0.2, "song"),
        ("abab", 0.5, "calls"),
        ("abc", 0.03, "calls"),
    ],
)
def test_song_is_a_quick_run_that_varies_or_trills(labels, gap, kind):
    rows = [
        echoic.Row(place * (gap + 0.05), place * (gap + 0.05) + 0.05, label)
        for place, label in enumerate(labels)
    ]
    (bout,) = of_type(events_of(rows, "birdsong", echoic.Origin("table", "table")), "bout")
    assert bout["kind"] == kind


def test_tones_are_neither():
    (bout,) = of_type(heard(tone_audio([1, 2, 3, 4]), "tones"), "bout")
    assert "kind" not in bout

import pytest

from echoic.blocks import Midi, Origin
from support.inputs import events_of, labels
from support.rig import of_type


def on(time, key, channel=0):
    return Midi(time, 0x90 + channel, key, 70)


def off(time, key):
    return Midi(time, 0x90, key, 0)


def played(messages, **overrides):
    return events_of(messages, "midi", Origin("keys", "midi"), **overrides)


def test_a_chord_is_one_sound_named_by_its_top_note():
    events = played([on(1, 60), on(1.01, 67), on(1.02, 64), on(1.5, 62)])
    chord = of_type(events, "surprise")[0]
    assert labels(events) == ["67", "62"]
    assert (chord["onset"], chord["decided"], chord["features"]["notes"]) == (1, pytest.approx(1.03), 3)
    assert chord["hmm"] is not None


def test_without_a_chord_window_each_note_goes_out_at_once():
    notes = of_type(played([on(1, 60), on(1, 67)], midi__chord_window=0), "surprise")
    assert [(note["label"], note["decided"]) for note in notes] == [("60", 1), ("67", 1)]


def test_drums_are_left_out_unless_asked_for():
    assert labels(played([on(0, 36, channel=9)])) == []
    assert labels(played([on(0, 36, channel=9)], midi__percussion=True)) == ["36"]


def test_a_note_held_by_key_or_pedal_is_not_a_pause():
    def bouts(*messages):
        return len(of_type(played([*messages, on(10, 62)]), "bout"))

    assert bouts(on(0, 60), off(1, 60)) == 2
    assert bouts(on(0, 60), off(9, 60)) == 1
    assert bouts(on(0, 60), Midi(0.5, 0xB0, 64, 127), off(1, 60), Midi(9, 0xB0, 64, 0)) == 1

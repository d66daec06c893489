import numpy as np
import pytest
from matplotlib.figure import Figure

import echoic
from echoic import plots
from support.inputs import tone_audio, transition, write_audio
from support.synthetic_song import sing


def test_the_kernel_has_its_three_phases():
    model = echoic.PPMDecay(
        20, buffer_length_items=10, buffer_length_time=99, buffer_weight=2, stm_weight=1, stm_duration=4,
        ltm_weight=0.25, ltm_half_life=5,
    )  # fmt: skip
    axes = Figure().subplots()
    plots.decay_kernel(axes, model, seconds=10, interval=0.1)
    weights = np.interp([0.5, 3, 10], *axes.lines[0].get_data())
    assert weights == pytest.approx([2, 0.5, 0.125], rel=0.01)
    assert model.contexts == 0


def test_a_trial_crosses_its_threshold_where_the_change_was_reported(tmp_path):
    sound = write_audio(tmp_path / "trial.wav", tone_audio(transition()))
    events, axes = list(echoic.analyse(sound, echoic.load_settings("tones"))), Figure().subplots(3)
    plots.trial(axes, events)
    statistic, threshold = (line.get_ydata() for line in axes[2].lines[:2])
    assert np.argmax(np.greater(statistic, threshold)) == next(e.index for e in events if e.type == "change")
    assert len(axes[0].collections[0].get_segments()) == 140


def test_the_graph_shows_the_branch(tmp_path, bird):
    sound = write_audio(tmp_path / "song.wav", sing("abcabcabcabd" * 5, 48000).samples)
    axes = Figure().subplots()
    plots.transitions(axes, echoic.analyse(sound, echoic.load_settings("birdsong", None, {"model": bird})))
    texts = [text.get_text() for text in axes.texts]
    assert len({text.split("·")[0] for text in texts if "%" not in text}) == 4
    assert any("%" in text for text in texts)

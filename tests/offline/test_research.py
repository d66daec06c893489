import io
import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import echoic
from echoic.blocks import Midi, Origin
from echoic.offline.experiments import tuning
from echoic.stream.pipeline.predictor import combine
from support import paper_data as paper
from support.inputs import events_of, heard, labels, transition, write_midi
from support.rig import analysed, flags, of_type
from support.rig import echoic as command
from support.shared_data import SHARED, needs_shared

KEYS = Origin("keys", "midi")
VIEWPOINTS = ["pitch", "pitch_class", "interval", "contour", "ioi_ratio", "chord"]


def test_each_viewpoint_has_its_label_and_its_own_surprise():
    notes = [
        Midi(time, 0x90, 60 + 2 * place, 80) for place, time in enumerate(np.cumsum([0.2, 0.4] * 10).tolist())
    ]
    sounds = of_type(events_of(notes, "midi", KEYS, sequence__viewpoints=VIEWPOINTS), "surprise")
    assert list(sounds[0]["viewpoints"]) == ["pitch", "pitch_class", "chord"]
    assert {name: view["label"] for name, view in sounds[2]["viewpoints"].items()} == dict(
        zip(VIEWPOINTS, ["64", "4", "2", "up", "1/2", "0:0,2,4"], strict=True)
    )
    last = {name: view["ppm"]["information_content"] for name, view in sounds[-1]["viewpoints"].items()}
    assert last["interval"] < 0.1 < 7 < last["pitch"]


def test_polyphony_is_the_users_choice():
    pedal, bass = Midi(0, 0xB1, 64, 127), [Midi(0, 0x91, 52, 80), Midi(0.1, 0x91, 52, 0)]
    messages = [pedal, *bass, *(Midi(0.5, 0x90, key, 80) for key in (60, 67))]
    assert labels(events_of(messages, "midi", KEYS)) == ["52", "67"]
    assert labels(events_of(messages, "midi", KEYS, midi__channel=2)) == ["52"]
    assert labels(events_of(messages, "midi", KEYS, midi__polyphony="chords")) == ["4:4", "4:0,4,7"]


def test_classic_ppm_runs_in_the_pipeline_as_in_the_library():
    symbols = transition(random=20, regular=30)
    notes = [Midi(place / 5, 0x90, int(symbol), 80) for place, symbol in enumerate(symbols)]
    sounds = of_type(events_of(notes, "midi", KEYS, ppm__decay=False, ppm__escape="d"), "surprise")
    expected = echoic.PPM(128, order_bound=4, escape="d").model_sequence(symbols).information_content
    assert [sound["ppm"]["information_content"] for sound in sounds] == pytest.approx(expected)


def test_the_surer_memory_weighs_more():
    sure, unsure = np.array([0.9, 0.05, 0.05]), np.array([0.2, 0.5, 0.3])
    weights = np.array([-np.sum(chances * np.log2(chances)) for chances in (sure, unsure)]) ** -2.0
    expected = (sure ** weights[0] * unsure ** weights[1]) ** (1 / weights.sum())
    assert combine(sure, unsure, 2.0) == pytest.approx(expected / expected.sum())


def test_a_corpus_gives_long_term_memory(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for key in range(55, 65):
        write_midi(corpus / f"{key}.mid", key + np.array([0, 2, 4, 5, 7] * 4))
    assert command("fit", corpus, "--preset", "midi", "--out", tmp_path / "scales.npz").returncode == 0
    piece = write_midi(tmp_path / "new.mid", [80, 82, 84, 85])
    events = analysed(
        piece, piece, *flags('sequence.viewpoints=["interval"]', preset="midi", model=tmp_path / "scales.npz")
    )
    first, again = (of_type(events, "surprise")[index]["viewpoints"]["interval"]["ppm"] for index in (3, 7))
    assert first == again
    assert (
        first["long_term_information_content"]
        < first["information_content"]
        < 1
        < first["short_term_information_content"]
    )


@pytest.mark.parametrize(("name", "preset"), [("trials.flac", "tones"), ("trials.mid", "midi")])
def test_synthesised_trials_match_their_truth(tmp_path, name, preset):
    assert command("synth", "transition", "--trials", 2, "--out", tmp_path / name).returncode == 0
    truth = pd.read_csv(tmp_path / "trials.csv")
    sounds = of_type(analysed(tmp_path / name, "--preset", preset), "surprise")
    assert labels(sounds) == truth.label.astype(str).tolist()
    assert [sound["onset"] for sound in sounds] == pytest.approx(truth.onset_s.tolist(), abs=0.001)
    assert "left as it is" in command("synth", "step", "--out", tmp_path / name).stderr


def test_trials_are_tidy_and_the_same_from_excel_a_data_frame_and_the_stream(tmp_path):
    command("synth", "transition", "--trials", 3, "--out", tmp_path / "t.wav")
    table = pd.read_csv(tmp_path / "t.csv")
    (tmp_path / "excel.csv").write_text(
        "\ufeffMy study\n\n" + table.rename(columns=str.title).to_csv(sep=";", decimal=",", index=False)
    )
    printed = pd.read_csv(
        io.StringIO(command("trials", tmp_path / "excel.csv", "--set", "ppm.named=decay").stdout)
    )
    pd.testing.assert_frame_equal(
        printed.rename(columns=str.lower),
        pd.DataFrame(echoic.model_trials(table, "decay")),
        check_dtype=False,
    )
    events = analysed(tmp_path / "t.csv", "--preset", "tones", "--set", "ppm.named=decay")
    assert [sound["ppm"]["information_content"] for sound in of_type(events, "surprise")] == pytest.approx(
        printed.information_content.tolist()
    )
    assert [change["index"] for change in of_type(events, "change")] == printed.index[
        printed.detection == 1
    ].tolist()
    (tmp_path / "bad.csv").write_text("trial,onset_s,label\n1,1,a\n2,0,a\n1,0.5,b\n")
    assert "row 4: the onset 0.5 comes before" in command("trials", tmp_path / "bad.csv").stderr


def test_tuning_recovers_the_half_life_behind_some_lags(tmp_path):
    sequences = [transition(seed, 60, 50) for seed in range(8)]
    table = pd.DataFrame(
        [(n, place * 0.075, symbol) for n, s in enumerate(sequences) for place, symbol in enumerate(s)],
        columns=["trial", "onset_s", "label"],
    )
    slow = pd.DataFrame(
        echoic.model_trials(
            table, echoic.load_settings("tones", None, {"ppm.named": "decay", "ppm.ltm_half_life": 0.12})
        )
    )
    lags = slow[slow.detection == 1].assign(
        condition="all", lag=lambda rows: rows.position - 70, **{"from": 70}
    )
    table.to_csv(tmp_path / "sounds.csv")
    lags.to_csv(tmp_path / "lags.csv")
    result = json.loads(
        command(
            "tune", tmp_path / "sounds.csv", "--lags", tmp_path / "lags.csv", "--set", "ppm.named=decay"
        ).stdout
    )
    assert result["loss"] < 0.3 < 1 < result["starting_loss"]
    assert result["parameters"]["ltm_half_life"] == pytest.approx(0.12, rel=0.15)


@needs_shared
def test_the_published_cross_entropies_and_our_optimiser():
    published = paper.rows("chords/published.csv")
    for row in paper.rows("chords/parameters.csv"):
        theirs = [
            float(r["cross_entropy"])
            for r in published
            if (r["corpus"], r["model"]) == (row["corpus"], row["model"])
        ]
        trials = paper.chords(row["corpus"])
        assert tuning.cross_entropies(trials, paper.chord_settings(row), no_repeats=True) == pytest.approx(
            theirs, abs=1e-6
        )
    objective = tuning.corpus_loss(trials, no_repeats=True)
    start = paper.chord_settings(row, ["alphabet_size"])
    assert tuning.tune(objective, start, ["ltm_half_life", "ltm_asymptote"]).loss <= np.mean(theirs)


@needs_shared
def test_every_note_of_a_performance_is_accounted_for():
    sounds = of_type(analysed(SHARED / "data/music/piano-bwv846.mid", "--preset", "midi"), "surprise")
    assert sum(sound["features"]["notes"] for sound in sounds) == 548


def singing_f1():
    samples, rate = soundfile.read(SHARED / "data/music/singing.flac", dtype="float32")
    found = np.array(
        [
            (note["onset"], note["features"]["frequency_hz"])
            for note in of_type(heard(samples, "music", rate), "surprise")
        ]
    )
    for annotator in (1, 2):
        truth = pd.read_csv(SHARED / f"data/music/singing-notes-{annotator}.csv")
        near = np.abs(found[:, :1] - truth.onset_s.to_numpy()) <= 0.05
        matches = near & (1200 * np.abs(np.log2(found[:, 1:] / truth.frequency_hz.to_numpy())) <= 50)
        yield 2 * min(matches.any(axis=0).sum(), matches.any(axis=1).sum()) / (len(found) + len(truth))


@needs_shared
def test_real_singing():
    assert min(singing_f1()) >= 0.7


def test_memory_can_outlast_a_trial_and_other_columns_are_kept():
    onsets = np.r_[0:8, 100:108] / 2
    table = {
        "trial": np.repeat([1, 2], 8),
        "onset_s": onsets,
        "label": list("abcdefg-") * 2,
        "note": range(16),
    }
    fresh, kept = (
        echoic.model_trials(table, echoic.load_settings("tones", None, {"ppm.named": "no-decay"} | keys))
        for keys in ({}, {"sequence.trial_resets": False})
    )
    model = echoic.PPMDecay(20, order_bound=4, ltm_half_life=999_999.0)
    expected = [
        model.model_sequence(range(7), times[:7]).information_content for times in np.split(onsets, 2)
    ]
    assert kept["information_content"] == pytest.approx(np.concatenate(expected))
    assert fresh["information_content"] == pytest.approx(np.tile(expected[0], 2))
    assert kept["note"].tolist() == [*range(7), *range(8, 15)]

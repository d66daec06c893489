"""The designs of a hearing lab."""

import csv
import io
import json

import numpy as np
import pytest

from echoic.blocks import Origin, Row
from support.inputs import events_of
from support.rig import flags, of_type


@pytest.mark.parametrize(("first_pause", "trials"), [(1.4, 0), (1.6, 39)])
def test_pauses_that_jitter_around_the_limit_are_judged_alike(first_pause, trials):
    pauses = [first_pause, *np.random.default_rng(0).uniform(1.35, 1.65, 38)]
    starts = np.cumsum([0, *pauses]) + 0.65 * np.arange(40)
    rows = [
        Row(start + 0.15 * place, start + 0.15 * place + 0.05, "a") for start in starts for place in range(5)
    ]
    bouts = of_type(events_of(rows, "tones", Origin("table", "table")), "bout")
    assert sum(bout["cause"] == "trial" for bout in bouts) == trials


def block(run, folder, *options, settings=()):
    """Its truth, and its events as they are saved."""
    run("synth", *options, "--out", file := folder / "block.wav")
    (saved := folder / "events.jsonl").write_text(run("analyse", file, *flags(*settings, preset="tones")).out)
    with file.with_suffix(".csv").open() as table:
        return list(csv.DictReader(table)), saved


def events_in(file, kind):
    return of_type(map(json.loads, file.read_text().splitlines()), kind)


@pytest.mark.parametrize("view", ["duration", "level", "timing"])
def test_deviants_are_told_from_standards(run, tmp_path, view):
    views = 'sequence.viewpoints=["duration", "level", "timing"]'
    truth, saved = block(run, tmp_path, "oddball", "--deviant", view, "--count", 200, settings=[views])
    rows = [row for row in csv.DictReader(io.StringIO(run("export", saved).out)) if row["type"] == "surprise"]
    assert [float(row["offset"]) for row in rows] == pytest.approx(
        [float(t["offset_s"]) for t in truth], abs=0.005
    )
    bits = np.array([float(row[f"{view}_information_content"]) for row in rows[1:]])
    is_odd = np.array([tone["role"] == "deviant" for tone in truth[1:]])
    assert np.mean(bits[is_odd, None] > bits[~is_odd]) >= 0.98
    assert len({row[f"{view}_label"] for row in rows[1:]}) == 2


def test_every_omission_is_reported_in_time_and_fires_a_rule(run, tmp_path):
    settings = ["sequence.omissions=true", "rules.r.on=omission"]
    truth, saved = block(run, tmp_path, "oddball", "--deviant", "omission", "--count", 200, settings=settings)
    due = [float(tone["onset_s"]) for tone in truth if tone["role"] == "omitted"] + [100.5]
    for kind in ("omission", "trigger"):
        assert [event["onset"] for event in events_in(saved, kind)] == pytest.approx(due, abs=0.002)
        assert [event["decided"] for event in events_in(saved, kind)] == pytest.approx(due, abs=0.03)


def test_no_tone_of_a_roving_block_is_taken_for_an_omission(run, tmp_path):
    truth, saved = block(run, tmp_path, "roving", "--interval-ms", 100, settings=["sequence.omissions=true"])
    assert [tone["label"] for tone in events_in(saved, "surprise")] == [tone["label"] for tone in truth]
    assert len(events_in(saved, "omission")) == 1


def test_a_global_deviant_is_more_surprising_than_a_local_one(run, tmp_path):
    settings = ["sequence.trial_silence=5", "ppm.named=no-decay"]
    truth, saved = block(run, tmp_path, "local-global", "--count", 40, settings=settings)
    bits = {role: [] for role in ("standard", "local deviant", "global deviant")}
    for tone, event in list(zip(truth, events_in(saved, "surprise"), strict=True))[50:]:
        bits[tone["role"]].append(event["ppm"]["information_content"])
    assert np.mean(bits["global deviant"]) > 2 * np.mean(bits["local deviant"])


def test_the_prediction_gives_the_next_surprise_and_entropy():
    rows = [Row(place / 10, None, label) for place, label in enumerate("abcabcabdabc")]
    events = events_of(rows, "tones", Origin("table", "table"), sequence__predictions=True)
    for before, sound in list(
        zip(of_type(events, "prediction"), of_type(events, "surprise")[1:], strict=False)
    )[8:]:
        chances = np.array(list(before["probabilities"].values()))
        chances = np.append(chances, np.full(16, (1 - chances.sum()) / 16))
        assert -np.log2(before["probabilities"][sound["label"]]) == pytest.approx(
            sound["ppm"]["information_content_noise_free"]
        )
        assert sound["ppm"]["entropy_noise_free"] == pytest.approx(-chances @ np.log2(chances))


def test_mne_makes_epochs_from_each_files_table(run, tmp_path):
    mne, mne_bids = pytest.importorskip("mne"), pytest.importorskip("mne_bids")
    for name in ("omission", "frequency"):
        run("synth", "oddball", "--deviant", name, "--count", 40, "--out", tmp_path / f"{name}.wav")
    options = flags("sequence.omissions=true", preset="tones")
    (saved := tmp_path / "events.jsonl").write_text(run("analyse", tmp_path, *options).out)
    tables = run("export", saved, "--format", "bids", "--out", tmp_path / "bids").out.split()
    raw = mne.io.RawArray(np.zeros((1, 2500)), mne.create_info(1, 100, "eeg"), verbose=False)
    for table, expected in zip(
        tables, ({"sound/9": 34, "sound/10": 6}, {"sound/9": 34, "omission": 7}), strict=True
    ):
        read = mne_bids.events_file_to_annotation_kwargs(table, verbose=False)
        raw.set_annotations(mne.Annotations(read["onset"], read["duration"], read["description"]))
        epochs = mne.Epochs(
            raw, *mne.events_from_annotations(raw, read["event_id"], regexp="sound|omission"), preload=True
        )
        assert {name: len(epochs[name]) for name in expected} == expected
        assert read["duration"][0] == pytest.approx(0.05, abs=0.005)

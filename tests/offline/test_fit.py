import json
import pickle
import runpy

import numpy as np
import pytest

import echoic
from echoic.errors import InputError, SettingsError
from echoic.events import Surprise
from support.inputs import heard, labels, write_audio, write_table
from support.rig import echoic as command
from support.rig import of_type
from support.shared_data import SHARED, needs_shared
from support.synthetic_song import sing

RATE = 32_000
NAMES = {"a": "intro", "b": "=b", "c": "ç"}


def aviary(folder, motif="abcb", files=6, annotated=6, every=1):
    """Recordings of one bird, each followed by a burst of cage noise."""
    folder.mkdir(exist_ok=True)
    for number in range(files):
        rng = np.random.default_rng(number)
        song = sing(motif * 10, seed=number)
        tail = rng.normal(0, 1e-3, 3 * RATE)
        for start in (RATE + rng.integers(9000), 2 * RATE + rng.integers(9000)):
            length = rng.integers(1500, 9000)
            tail[start : start + length] += np.convolve(
                rng.normal(0, 0.02, length), rng.normal(size=9), "same"
            )
        write_audio(folder / f"{number}.wav", np.concatenate([song.samples, tail]), RATE)
        rows = list(zip(song.onsets, song.offsets, map(NAMES.get, motif * 10), strict=True))
        if number < annotated:
            write_table(folder / f"{number}.csv", rows[::every])
    return folder


def settings(**overrides):
    return echoic.load_settings("birdsong", None, overrides)


def labelled_by(model, motif, rate=RATE):
    return labels(heard(sing(motif, rate, seed=99).samples, "birdsong", rate, model=model))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return aviary(tmp_path_factory.mktemp("bird"))


@pytest.fixture(scope="module")
def model(folder):
    echoic.fit(folder, settings(), labels=True).save(folder / "model.npz")
    return folder / "model.npz"


def test_without_labels_types_are_found_and_noise_is_not_one(folder, tmp_path):
    fitted = echoic.fit(folder, settings())
    assert fitted.labels == ["a", "b", "c"]
    assert fitted.repertoire.bouts() == [list("abcb" * 10)] * 6
    fitted.save(tmp_path / "model")
    assert labelled_by(tmp_path / "model", "cabba") == list("cabba")
    sounds = [
        e
        for e in echoic.analyse(folder / "0.wav", settings(model=tmp_path / "model"))
        if isinstance(e, Surprise)
    ]
    assert [sound.label for sound in sounds if sound.label != "-" or sound.ppm] == list("abcb" * 10)


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_the_users_names_are_kept_at_any_rate(model, rate):
    assert labelled_by(model, "cab", rate) == ["ç", "intro", "=b"]


def test_a_few_annotated_syllables_are_enough(tmp_path):
    fitted = echoic.fit(aviary(tmp_path, annotated=1, every=3), settings(), labels=True)
    assert fitted.repertoire.bouts()[-1] == [NAMES[name] for name in "abcb" * 10]


def test_onsets_follow_the_annotation(folder, model):
    def error(**overrides):
        song = sing("abc", seed=5)
        found = of_type(heard(song.samples, "birdsong", RATE, **overrides), "surprise")
        return np.abs(np.array([sound["onset"] for sound in found]) - song.onsets).max()

    assert error(model=model) < 0.0012 < error()


def test_the_model_knows_the_sequence_from_the_first_syllable(model):
    sounds = of_type(heard(sing("abcbabb").samples, "birdsong", RATE, model=model), "surprise")
    bits = [sound["ppm"]["information_content"] for sound in sounds]
    assert max(bits[1:-1]) < 0.5 < 5 < bits[-1]


def test_a_new_sound_is_noise_until_it_has_recurred(model):
    new = labelled_by(model, "abd" * 40)[2::3]  # It may fall into several states, and one must recur.
    assert (new[:5], new[-5:]) == (["-"] * 5, ["a"] * 5)


def test_a_refit_keeps_the_names_even_of_types_not_heard(model, tmp_path):
    echoic.fit(aviary(tmp_path / "day", "dba", annotated=0), settings(model=model)).save(
        tmp_path / "next.npz"
    )
    assert labelled_by(tmp_path / "next.npz", "abcd") == ["intro", "=b", "ç", "a"]


def test_labels_are_renamed_merged_and_made_noise(model, tmp_path):
    result = command("labels", model, "intro=x", "ç=x", "--out", tmp_path / "merged.npz")
    assert result.stdout == "label,count\n'=b,120\nx,120\n"
    assert labelled_by(tmp_path / "merged.npz", "abc") == ["x", "=b", "x"]
    assert set(echoic.FittedModel.load(model).renamed({"=b": "-"}).repertoire.labels) == {"intro", "ç"}


def test_bad_files_are_named_and_the_model_is_still_made(tmp_path):
    folder = aviary(tmp_path, files=5)
    (folder / "0.wav").write_bytes((folder / "0.wav").read_bytes()[:9000])
    (folder / "1.csv").write_text("nonsense")
    (folder / "lost.rec").touch()
    result = command("fit", folder, "--preset", "birdsong", "--labels", "--out", folder / "model.npz")
    assert result.returncode == 1
    assert [result.stderr.count(name) for name in ("0.wav may be cut off", "1.csv", "lost.cbin")] == [1, 1, 1]
    assert len(echoic.FittedModel.load(folder / "model.npz").labels) == 3
    refusal = command("fit", folder, "--preset", "birdsong", "--out", folder / "2.wav")
    assert "is left as it is" in refusal.stderr


def test_damaged_and_foreign_models_are_refused(model, tmp_path):
    arrays, path = dict(np.load(model)), tmp_path / "bad.npz"
    changes = [{"model/format": np.array(4)}, {"model/labels": np.array([print])}]
    changes += [{name: np.full((2, 2, 2, 2), -1)} for name in arrays]
    for change in changes:
        np.savez(path, **arrays | change)
        with pytest.raises(InputError):
            labelled_by(path, "a")
    for content in (b"", pickle.dumps(arrays), model.read_bytes()[:5000]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not an echoic model"):
            echoic.FittedModel.load(path)


def test_settings_that_would_change_the_features_are_refused(model):
    with pytest.raises(SettingsError, match=r"fitted with birdsong\.low_hz"):
        heard(np.zeros(9), "birdsong", model=model, birdsong__low_hz=900)
    with pytest.raises(SettingsError, match="carries only up to 4000"):
        heard(np.zeros(9), "birdsong", 8000, model=model)


def test_the_analyses_run_as_commands(folder, model):
    scores = json.loads(command("evaluate", folder, "--model", model).stdout)
    assert (scores["onset_f1"], scores["kappa"], scores["syllable_error"]) == (1, 1, 0)
    header, row = command("context-test", folder, "--labels").stdout.splitlines()
    assert dict(zip(header.split(","), row.split(","), strict=True))["significant"] == "True"
    table = command("compare", folder, "--states", 3, "--states", 6).stdout.splitlines()
    assert len(table) == 7
    assert not table[1].startswith("0,")


@needs_shared
def test_a_real_bird_is_labelled_and_scored_as_the_reference_scorer_does(tmp_path):
    test = SHARED / "data/song/gy6or6/test"
    echoic.fit(test.with_name("train"), settings(**{"fit.effort": 0.4}), labels=True).save(
        tmp_path / "model.npz"
    )
    (tmp_path / "events").write_text(
        command("analyse", test, "--preset", "birdsong", "--model", tmp_path / "model.npz").stdout
    )
    reference = runpy.run_path(str(SHARED / "score.py"))["score"](tmp_path / "events", test)
    ours = echoic.evaluate(test, settings(model=tmp_path / "model.npz"))
    for name in ("syllables", "onset_f1", "kappa", "syllable_error"):
        assert ours[name] == pytest.approx(reference[name])
    assert ours["syllable_error"] <= 0.009


@needs_shared
def test_evtaf_and_flac_give_the_same_events():
    def events(path):
        found = command("analyse", SHARED / "data" / path, "--preset", "birdsong").stdout.splitlines()
        return [json.loads(line) | {"run": "", "source": "", "utc": ""} for line in found]

    for bird, cbin, flac in (
        ("gy6or6", "baseline_230312_0808.138", "baseline_230312_0808_138"),
        ("bl26lb16", "190412_0725.20155", "190412_0725_20155"),
    ):
        assert events(f"formats/evtaf/{bird}_{cbin}.cbin") == events(f"song/{bird}/train/{flac}.flac") != []


@needs_shared
@pytest.mark.parametrize(
    ("name", "overrides", "onsets"),
    [
        (
            "deer-mouse-pup",
            {"low_hz": 20e3, "high_hz": 110e3, "window_s": 0.002},
            [0.288, 0.504, 0.718, 0.934, 1.124],
        ),
        ("mouse-ultrasonic", {"low_hz": 45e3, "high_hz": 110e3, "window_s": 0.002}, [0.033, 0.178, 0.342]),
        (
            "fruit-fly-3-channels",
            {"low_hz": 150, "high_hz": 1000, "smoothing_s": 0.008, "shortest_syllable_s": 0.005},
            [0.232, 0.316, 0.402, 0.466, 0.618, 0.654, 0.722, 0.8, 1.028, 1.082, 1.114],
        ),
    ],
)
def test_other_species(name, overrides, onsets):
    chosen = settings(**{f"birdsong.{key}": value for key, value in overrides.items()})
    events = echoic.analyse(SHARED / f"data/other-species/{name}.wav", chosen)
    found = np.array([event.onset for event in events if isinstance(event, Surprise) and event.ppm])
    assert np.abs(found - np.array(onsets)[:, None]).min(axis=1).max() < 0.01
    assert len(found) < 2 * len(onsets)


def test_an_annotation_of_whole_bouts_gets_a_message_that_names_the_cause(tmp_path):
    write_audio(tmp_path / "0.wav", sing("abc" * 10).samples, RATE)
    write_table(tmp_path / "0.csv", [(0.3, 3.3, "song")])
    with pytest.raises(InputError, match=r"shorter than birdsong\.longest_syllable_s"):
        echoic.fit(tmp_path, settings(**{"fit.effort": 0.1}), labels=True)

"""No command may lose or spoil what a user has."""

import shutil

import pytest

import echoic
from echoic.blocks import Origin
from echoic.errors import OutputError
from echoic.formats.writing import drafted
from echoic.stream.pipeline.fitted import hash_of
from echoic.stream.state import checkpoint
from support.inputs import write_audio, write_midi, write_table
from support.synthetic_song import sing


@pytest.fixture
def model(bird, tmp_path):
    return shutil.copy(bird, tmp_path / "bird.npz")


@pytest.fixture
def events(tmp_path, run):
    table = write_table(tmp_path / "table.csv", [(0.1 * n, "", "ab"[n % 2]) for n in range(9)])
    (path := tmp_path / "events.jsonl").write_text(run("analyse", table, "--preset", "birdsong").out)
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.fixture
def refused(run, tmp_path):
    """The message of a command that must fail and change nothing."""

    def message(*arguments):
        before, result = contents(tmp_path), run(*arguments, status=1)
        assert contents(tmp_path) == before
        return result.err

    return message


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")

    def fail_halfway():
        with drafted(path, replace=True) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OutputError, match="No space"):
        fail_halfway()
    assert contents(tmp_path) == {"kept.txt": b"old"}


def test_fit_never_replaces_a_model_whose_names_it_does_not_keep(refused, model, tmp_path):
    song, tune = write_audio(tmp_path / "a.wav", sing("abc").samples), tmp_path / "tune.mid"
    write_midi(tune, [60, 62, 64])
    assert "--model" in refused("fit", song, "--preset", "birdsong", "--out", model)
    assert "left as it is" in refused("fit", tune, "--preset", "midi", "--out", model)
    refused("fit", tune, "--preset", "midi", "--model", model, "--out", model)


@pytest.mark.parametrize("renames", [("a=x", "a=y"), ("a= b",), ("a=*",), ("a=\N{EN DASH}",), ("a=b|c",)])
def test_a_doubtful_name_is_refused(refused, model, renames):
    assert refused("labels", model, *renames).startswith("echoic: ")


def test_a_merge_can_be_undone(run, model, tmp_path):
    assert "bird.before-1.npz" in run("labels", model, "c=d").err
    assert echoic.FittedModel.load(model).labels == list("abd")
    assert echoic.FittedModel.load(tmp_path / "bird.before-1.npz").labels == list("abcd")


def test_a_failed_report_leaves_the_good_one(refused, tmp_path):
    (tmp_path / "good.html").write_text("good")
    for name in ("good.html", "new.html"):
        refused("report", tmp_path / "typo.wav", "--preset", "birdsong", "--out", tmp_path / name)


def test_a_refused_export_leaves_nothing(refused, events, tmp_path):
    (tmp_path / "a_events.json").write_text("{}")
    assert "a_events.json" in refused(
        "export", events, "--format", "bids", "--out", tmp_path / "a_events.tsv"
    )
    assert "zzz" in refused("export", events, "--run", "zzz")
    events.write_text(events.read_text() + "nonsense\n")
    refused("export", events, "--out", tmp_path / "table-of-events.csv")


def test_a_tilde_that_is_no_home_is_part_of_the_name(refused, tmp_path, events):
    (settings := tmp_path / "settings.toml").write_text('preset = "birdsong"\nmodel = "~bird.npz"')
    assert "~bird.npz" in refused("analyse", tmp_path / "table.csv", "--config", settings)


def test_learning_carries_on_under_a_new_name(run, model, tmp_path):
    def resumed():
        pipeline = echoic.Pipeline(
            echoic.load_settings("birdsong", None, {"model": model}), Origin("mic", "audio", 48000)
        )
        checkpoint.resume(pipeline, hash_of(model), tmp_path)
        return pipeline

    (first := resumed()).push(sing("dcba" * 20, 48000).samples)
    first.finish()
    checkpoint.take_checkpoint(first, hash_of(model), tmp_path)()
    learned = resumed().predict()
    run("labels", model, "a=tempo")
    checkpoint.take_checkpoint(resumed(), hash_of(model), tmp_path)()
    run("labels", model, "b=c", "c=b", "tempo=intro")
    names = {"a": "intro", "b": "c", "c": "b"}
    second = resumed()
    assert second.predict() == pytest.approx({names.get(old, old): p for old, p in learned.items()}, abs=1e-3)
    events = second.push(sing("dcba", 48000).samples) + second.finish()
    assert [event.label for event in events if event.type == "surprise"] == ["d", "b", "c", "intro"]
    assert not list(tmp_path.glob("*set-aside*"))

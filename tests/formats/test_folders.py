import os

from echoic.config.settings import InputSettings
from echoic.formats.files import recordings
from support.inputs import write_audio
from support.synthetic_song import sing


def found(folder, *names, text="0.5\t0.6\ta\n"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [path.relative_to(folder).as_posix() for path in recordings(folder, InputSettings())]


def test_hidden_and_companion_files_are_left_out(tmp_path):
    wanted = ["a.WAV", "day.wav/b.flac", "phone.m4a", "x.cbin"]
    computers = [".Trashes/501/c.wav", "._a.WAV", "$RECYCLE.BIN/d.wav", "__MACOSX/e.wav", "@eaDir/f.wav"]
    companions = ["a.mp4", "a.rec", "x.rec", "a.csv", "song.aup", "song_data/e00/e0001.au"]
    assert found(tmp_path / ".chosen", *wanted, *computers, *companions) == wanted


def test_a_folder_of_annotations_gives_one_for_each_recording_and_no_notes(tmp_path):
    wanted = ["a.TextGrid", "b.cbin.not.mat", "c_annotations.csv", "labels/d.txt"]
    found(tmp_path, *wanted, "a.txt", "b.txt", "c_definitions.csv", "~$e.csv", "results.mat")
    assert found(tmp_path, "README.txt", text="Recorded in May.") == wanted


def test_links_are_followed_once(tmp_path):
    found(tmp_path, "elsewhere/b.wav", "top/z/a.wav")
    for name, target in {
        "loop": ".",
        "again": "z",
        "more": "../elsewhere",
        "gone.wav": "gone.wav",
        "nas": "/absent",
    }.items():
        (tmp_path / "top" / name).symlink_to(target)
    assert found(tmp_path / "top") == ["gone.wav", "more/b.wav", "nas", "z/a.wav"]


def test_what_cannot_be_read_is_named_and_the_rest_is_done(tmp_path, run, monkeypatch):
    found(top := tmp_path / "top", "phone.m4a", "1/song.wav", "2/song.wav", "locked/song.wav")
    for day in "12":
        write_audio(top / day / "song.wav", sing("ab", 48000).samples)
    scan = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scan(path / "denied" if path.name == "locked" else path))
    result = run("annotate", top, "--out", tmp_path / "out", status=1)
    monkeypatch.undo()
    (events := tmp_path / "events.jsonl").write_text(
        run("analyse", top / "1", top / "2", "--preset", "birdsong").out
    )
    assert len(run("export", events, "--format", "das", "--out", tmp_path / "exported").out.split()) == 2
    assert result.out.split() == [str(tmp_path / "out" / day / "song.csv") for day in "12"]
    assert [
        name in line for name, line in zip(("locked", "phone.m4a"), result.err.splitlines(), strict=True)
    ] == [True] * 2

"""Annotations as their programs write and name them."""

import json

import pytest
from praatio import textgrid

import echoic
from echoic.blocks import Row
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.annotation_files import annotation_of
from echoic.formats.annotations import read_annotation, write_annotation
from support.inputs import write_audio
from support.rig import of_type
from support.synthetic_song import sing

ROWS = [Row(0.5, 0.75, "a"), Row(1.0, 2.0, "b")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tPeak Power (dB FS)"
SEQUENCES = (
    "label,onset_s,offset_s,notated_path,annot_path,sequence,annotation\n"
    "a,0.5,0.75,C:\\songs\\song.wav,x,0,0\nb,1,2,C:\\songs\\song.wav,x,0,0\nc,0.6,0.7,/songs/two.wav,x,0,1\n"
)


def raven(headings, first, second):
    rows = (f"2\tSpectrogram 1\t1\t1\t2\t500\t-3{second}", f"1\tSpectrogram 1\t1\t0.5\t0.75\t500\t-9{first}")
    return "\r\n".join([RAVEN + headings, *rows, ""]).replace("|", "\t")


def beside(folder, name, text, **settings):
    (folder / name).write_text(text, "utf-8")
    return annotation_of(folder / "song.wav", InputSettings(**settings))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("song.Table.1.selections.txt", raven("|Species", "|a", "|b")),
        ("SONG.Table.12.selections.txt", raven("|Annotation|Call type|Notes|SNR", "||a|odd|1.5", "||b||2")),
        ("song.wav.selections.txt", raven("|Species|Annotation", "|x|a", "|y|b")),
        ("song.txt", raven("|Begin File|File Offset (s)|Tag", '|song.wav|0.5|"a"', '|song.wav|1|"b"')),
        (
            "song.BirdNET.selection.table.txt",
            raven(
                "|Common Name|Species Code|Confidence|Begin Path|File Offset (s)",
                "|a|x|0.9|/d/song.wav|0.5",
                "|b|y|0.2|/d/song.wav|1",
            ),
        ),
        (
            "song.BirdNET.results.csv",
            "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
            "1,2,y,b,0.5,song.wav\n0.5,0.75,x,a,1,song.wav",
        ),
        (
            "song_annotations.csv",
            ",name,start_seconds,stop_seconds,channel\n0,b,1,2,-1\n1,a,0.5,0.75,-1\n2,c,,0,-1",
        ),
        ("bird.annot.csv", SEQUENCES),
        ("song.audacity.txt", "5e-1\t.75\ta\n1\t2\tb\n"),
        ("song.txt", '\nMy labels\n"0,5"\t"0,75"\t"a"\n\\\t100\t200\n"1"\t"2"\t"b"\n'),
        ("song.txt", "0,5;0,75;a\n1;2;b\n"),
        ("song.csv", "0.5,0.75,a\n1,2,b\n"),
        ("song.csv", "name,start_seconds,stop_seconds\na,0.5,0.75\nb,1,2\nTotal,1.5,2.75"),
        ("song.csv", "Start,09:00\nonset_s,offset_s,tone\n0.5,0.75,a\n1,2,b"),
    ],
)
def test_each_is_found_beside_its_recording_and_read(tmp_path, name, text):
    assert beside(tmp_path, name, text) == ROWS


@pytest.mark.parametrize(
    "text", [raven("", "", ""), "onset_s,offset_s,notated_path,annotation\n.5,.75,s,0\n1,2,s,0"]
)
def test_with_no_labels_the_times_are_read(tmp_path, text):
    assert beside(tmp_path, "song.txt", text) == [row._replace(label="-") for row in ROWS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\t0.75\ta\n1\t2\tb", "row 1 has no times"),
        ("from_ms\tto_ms\tlabel\n500\t750\ta", "row 1 has no times"),
        ("1,2.5,a\n2,3.5,b", "no header"),
        ("name,start_seconds,stop_seconds\na,,0.75", "onset is missing"),
    ],
)
def test_a_doubtful_row_is_never_passed_over(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        beside(tmp_path, "song.txt", text)


def test_an_unclear_column_is_asked_for(tmp_path):
    text = raven("|Species|Call type", "|x|a", "|y|b")
    for settings in ({}, {"label_column": "typo"}):
        with pytest.raises(InputError, match=r"input\.label_column.* choose from Species, Call type"):
            beside(tmp_path, "song.txt", text, **settings)
    assert beside(tmp_path, "song.txt", text, label_column="call_type") == ROWS


def test_ravens_times_are_taken_within_each_file(tmp_path):
    text = raven("|Begin File|File Offset (s)|Species", "|one.wav|0.5|a", "|song.wav|0.25|b")
    assert beside(tmp_path, "one.Table.1.selections.txt", text) == [Row(0.25, 1.25, "b")]
    assert annotation_of(tmp_path / "one.wav") == ROWS[:1]


def test_a_table_of_several_recordings_is_a_sequence_for_each(tmp_path, run):
    (table := tmp_path / "all.csv").write_text(SEQUENCES)
    for jobs in (1, 2):
        events = map(
            json.loads, run("analyse", table, "--preset", "birdsong", "--jobs", jobs).out.splitlines()
        )
        assert [
            (sound["source"], sound["index"], sound["label"]) for sound in of_type(events, "surprise")
        ] == [
            (str(table / "song.wav"), 0, "a"),
            (str(table / "song.wav"), 1, "b"),
            (str(table / "two.wav"), 0, "c"),
        ]
    run("annotate", table, "--format", "das", "--out", tmp_path / "das")
    assert read_annotation(tmp_path / "das/song_annotations.csv") == ROWS
    assert json.loads(run("agreement", table, tmp_path / "das").out)["sounds"] == 3
    with pytest.raises(InputError, match=r"are both of song\.wav"):
        beside(tmp_path, "predicted.csv", SEQUENCES)


def test_praats_points_and_tiers(tmp_path):
    def saved(*tiers):
        grid = textgrid.Textgrid()
        for tier in tiers:
            grid.addTier(tier)
        grid.save(str(tmp_path / "song.TextGrid"), "short_textgrid", includeBlankSpaces=True)
        return tmp_path / "song.TextGrid"

    points = textgrid.PointTier("marks", [(0.5, "x")], 0, 3)
    assert read_annotation(saved(points)) == [Row(0.5, None, "x")]
    path = saved(
        textgrid.IntervalTier("bouts", [(0, 2, "song")], 0, 3),
        textgrid.IntervalTier("Notes", ROWS, 0, 3),
        points,
    )
    for tier in (None, "typo"):
        with pytest.raises(
            InputError, match=r"input\.tier, and choose from 1 \(bouts\), 2 \(Notes\), 3 \(marks\)"
        ):
            read_annotation(path, InputSettings(tier=tier))
    assert (
        read_annotation(path, InputSettings(tier="notes"))
        == read_annotation(path, InputSettings(tier=2))
        == ROWS
    )
    path.write_bytes(b"ooBinaryFile\x08TextGrid\xf3")
    with pytest.raises(InputError, match="save it as a text file"):
        read_annotation(path)


def test_what_overlaps_is_written_to_further_tiers(tmp_path):
    path = write_annotation(
        tmp_path / "song.wav", rows := [Row(0, 3, "wren"), Row(0, 3, "munia")], 0, "textgrid", tmp_path
    )
    assert [read_annotation(path, InputSettings(tier=tier))[0] for tier in (1, 2)] == rows


def test_an_annotation_that_runs_past_its_recording_is_not_scored(tmp_path):
    write_audio(tmp_path / "song.wav", sing("ab", 48000).samples)
    beside(tmp_path, "song_annotations.csv", "name,start_seconds,stop_seconds\na,300,360")
    with pytest.raises(InputError, match="are its times in seconds"):
        echoic.evaluate(tmp_path, echoic.load_settings("birdsong"))

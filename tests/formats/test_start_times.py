import json
import struct
from datetime import datetime, timedelta

import numpy as np
import pytest

import echoic
from echoic.config.settings import InputSettings
from echoic.errors import InputError, SettingsError
from echoic.formats.files import open_file
from support.inputs import write_audio
from support.synthetic_song import sing

REC = "File created: Fri, Mar 23, 2012, 08:08:15\r\n\r\n  rec end = 12500 ms\r\nADFREQ = 32000\nChans = 1\n"


def chunk(kind, content):
    return kind + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def bext(text, samples):
    return chunk(b"bext", bytes(320) + text + struct.pack("<Q", samples) + bytes(256))


def start(path, before=b"", after=b"", **settings):
    path.parent.mkdir(exist_ok=True)
    data = write_audio(path.with_name("plain.wav"), np.zeros(100)).read_bytes()
    path.write_bytes(data[:12] + before + data[12:] + after)
    with open_file(path, InputSettings(**settings)) as file:
        return file.origin.start and file.origin.start.isoformat().removesuffix("+00:00")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("b7_42858.29106397_5_3_8_5_6.wav", "2017-05-03T06:05:06.397000"),
        ("b7_42858.1234_5_3_8_5_6.wav", "2017-05-03T06:05:06"),
        ("100_b7_May_24_2016_62101389.wav", "2016-05-24T15:15:01.389000"),
        ("S4A01_20210101_194500.wav", "2021-01-01T18:45:00"),
        ("20210701_194500.WAV", "2021-07-01T17:45:00"),
        ("5E90A4D4.WAV", "2020-04-10T16:54:44"),
        *(
            (name, None)
            for name in ("song.wav", "60000001.wav", "19700101_000010.WAV", "20211301_194500.wav")
        ),
        *((name, None) for name in ("b7_42858.1_6_3_8_5_6.wav", "20210301_194500_clip3.wav")),
    ],
)
def test_names(tmp_path, name, expected):
    assert start(tmp_path / name, time_zone="Europe/Berlin") == expected


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2021-03-01T19:45:00.5-4:00\n"),
            "2021-03-01T23:45:00.500000",
        ),
        (chunk(b"guan", b"GUANO|Version: 1.0\r\nTimestamp:2021-03-01 19:45:00\r\n"), "2021-03-01T18:45:00"),
        (
            chunk(
                b"LIST", b"INFO" + chunk(b"ICMT", b"Recorded at 19:45:00 01/03/2021 (UTC-3:30) by AudioMoth")
            ),
            "2021-03-01T23:15:00",
        ),
        (bext(b"2021:03:0100-00-10", 504_000), "2021-02-28T23:00:10.500000"),
        (bext(b"2021-03-0119:45:00", 0), "2021-03-01T18:45:00"),
        (bext(b"0000-00-0000:00:00", 0), None),
    ],
)
def test_headers(tmp_path, place, content, expected):
    assert start(tmp_path / "a.wav", **{place: content}, time_zone="UTC+1") == expected


def test_audiomoths_names_are_in_utc_and_evtaf_dates_the_end(tmp_path):
    assert start(tmp_path / "20210701_194500.WAV") == "2021-07-01T19:45:00"
    (tmp_path / "a.rec").write_text(REC)
    assert start(tmp_path / "a.cbin", time_zone="America/New_York") == "2012-03-23T12:08:02.500000"


def test_a_pattern(tmp_path):
    for name, pattern in (
        ("b12_230312_0808.138.wav", "%d%m%y_%H%M"),
        ("2012-Mar-23/b_8h08.wav", "%Y-%b-%d/*_%Hh%M"),
    ):
        assert start(tmp_path / name, time_pattern=pattern, time_zone="UTC") == "2012-03-23T08:08:00"
        with pytest.raises(InputError, match=r"fits input\.time_pattern"):
            start(tmp_path / "20210701_194500.WAV", time_pattern=pattern)
    for key, value in (("time_pattern", "%m%d_%H"), ("time_pattern", "%Y%m%d%H%q"), ("time_zone", "Berlin")):
        with pytest.raises(SettingsError, match=key):
            echoic.load_settings("birdsong", None, {f"input.{key}": value})


def test_an_archives_events_have_utc_in_order_and_its_report_has_days(tmp_path, run):
    (folder := tmp_path / "bird").mkdir()
    for name in ("310312_1200.wav", "020412_1200.wav"):
        write_audio(folder / name, sing("abcabc", 48000).samples)
    options = (
        "--preset",
        "birdsong",
        "--set",
        "input.time_pattern=%d%m%y_%H%M",
        "--set",
        "input.time_zone=UTC",
    )
    (saved := tmp_path / "events.jsonl").write_text(run("analyse", folder, "--continuous", *options).out)
    events = [json.loads(line) for line in saved.read_text().splitlines()]
    starts = [datetime.fromisoformat(event["utc"]) - timedelta(seconds=event["decided"]) for event in events]
    assert [f"{moment:%d %H:%M:%S}" for moment in dict.fromkeys(starts)] == ["31 12:00:00", "02 12:00:00"]
    run("report", folder, "--out", page := tmp_path / "report.html", *options)
    assert "<td>2012-03-31</td><td>6</td><td>1</td>" in page.read_text()
    assert "020412_1200.csv" in run("export", saved, "--format", "table", "--out", tmp_path / "tables").out

    write_audio(folder / "20120402_120000.wav", sing("abcabc", 48000).samples)
    run("report", folder, "--out", page, "--preset", "birdsong")
    assert "Stream main, 0:00:00 to 0:00:0" in page.read_text()


def test_kept_events_follow_a_corrected_rec(tmp_path, run):
    write_audio(file := tmp_path / "a.wav", sing("a", 48000).samples)
    for year in ("2012", "2013"):
        (tmp_path / "a.rec").write_text(REC.replace("2012", year))
        assert (
            f'"utc":"{year}'
            in run("analyse", file, "--preset", "birdsong", "--resume", tmp_path / "kept").out
        )

import sqlite3
import time

import numpy as np
import pytest
import soundfile

import echoic
from echoic.blocks import Origin, Row
from echoic.config.outputs import ClipSettings
from echoic.errors import EchoicError
from echoic.events import Change
from echoic.stream import clock as clock_module
from echoic.stream.clock import StreamClock
from echoic.stream.state import checkpoint
from echoic.stream.state.clips import Clips
from echoic.stream.state.event_log import EventLog, read_log
from echoic.stream.state.folder import stream_folder
from echoic.stream.state.journal import Entry
from support.synthetic_song import sing

TABLE = Origin("table", "table")


def play(pipeline, motif, count, start=0.0):
    return [
        event
        for n in range(count)
        for event in pipeline.push(Row(start + n / 10, None, motif[n % len(motif)]))
    ]


def test_the_quota_takes_delivered_events_first_and_counts_the_rest(tmp_path, caplog):
    log = EventLog(tmp_path, 300_000)

    def add(first):
        log.add([Entry(number, 0.0, "surprise", b"x" * 500) for number in range(first, first + 100)])
        log.write()

    for first in range(1, 1001, 100):
        log.delivered = first - 1
        add(first)
    assert log.lost == 0
    assert "near log.quota_mb" in caplog.text
    for first in range(1001, 2001, 100):
        add(first)
    assert 0 < log.lost == 2000 - 900 - log.count_undelivered()
    log.close()
    assert (tmp_path / "events.sqlite").stat().st_size < 400_000


def test_a_damaged_log_is_set_aside_and_a_later_format_refused(tmp_path):
    (tmp_path / "events.sqlite").write_bytes(b"nonsense" * 1000)
    EventLog(tmp_path, 1e6).close()
    assert (tmp_path / "events.sqlite.set-aside-1").read_bytes() == b"nonsense" * 1000
    assert list(read_log(tmp_path, 0, 1)) == []
    sqlite3.connect(tmp_path / "events.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(EchoicError, match="upgrade echoic"):
        EventLog(tmp_path, 1e6)


def test_detection_resumes_and_downtime_counts_as_elapsed_time(tmp_path, monkeypatch):
    settings = echoic.load_settings("birdsong")
    unbroken = echoic.Pipeline(settings, TABLE)
    play(unbroken, "abcd", 2000)
    checkpoint.take_checkpoint(unbroken, None, tmp_path)()
    later = time.time() + 7200
    monkeypatch.setattr(checkpoint.time, "time", lambda: later)
    resumed = echoic.Pipeline(settings, TABLE)
    checkpoint.resume(resumed, None, tmp_path)
    assert not resumed.status()["warming_up"]
    expected, found = play(unbroken, "acbd", 150, 7399.9), play(resumed, "acbd", 150)
    bits = [
        [event.ppm.information_content for event in run if event.type == "surprise"]
        for run in (expected, found)
    ]
    assert bits[1] == pytest.approx(bits[0], abs=1e-3)
    assert sum(isinstance(event, Change) for event in found) == 1


def test_checkpoints_with_any_array_damaged_are_set_aside(tmp_path):
    settings, origin = echoic.load_settings("birdsong"), Origin("mic", "audio", 32000)
    pipeline = echoic.Pipeline(settings, origin)
    pipeline.push(sing("abcabc").samples)
    checkpoint.take_checkpoint(pipeline, None, tmp_path)()
    arrays = dict(np.load(tmp_path / checkpoint.FILE))
    for name in arrays:
        np.savez(tmp_path / checkpoint.FILE, **arrays | {name: np.full((1, 1, 1, 1), np.nan)})
        checkpoint.resume(fresh := echoic.Pipeline(settings, origin), None, tmp_path)
        assert fresh.predict() == {}, name
    assert len(list(tmp_path.glob("*set-aside*"))) == len(arrays)


def test_a_stepped_wall_clock_moves_utc_and_nothing_else(monkeypatch):
    pipeline = echoic.Pipeline(echoic.load_settings("birdsong"), TABLE, clock=StreamClock())
    before, real = play(pipeline, "ab", 2)[-1], time.time
    monkeypatch.setattr(clock_module.time, "time", lambda: real() - 3600)
    after = play(pipeline, "ab", 1, 0.2)[-1]
    assert (after.onset, after.ppm.model_order) == (0.2, 2)
    assert (after.utc - before.utc).total_seconds() == pytest.approx(0.1 - 3600, abs=0.01)


def test_clips_hold_the_sound_before_and_keep_their_quota(tmp_path):
    pipeline = echoic.Pipeline(
        echoic.load_settings("birdsong"), Origin("mic", "audio", 32000), clock=StreamClock()
    )
    clips = Clips(ClipSettings(of=["bout"], before=1, after=0, quota_mb=0.3), tmp_path, 32000)
    song = sing("abc", lead_s=9)
    for _ in range(9):
        for block in np.array_split(song.samples, 30):
            clips.hear(round(pipeline.time * 32000), block, block)
            clips.offer(pipeline.push(block))
            clips.write()
    files = sorted((tmp_path / "clips").iterdir())
    assert 1 < len(files) < 8
    assert sum(file.stat().st_size for file in files) <= 300_000
    assert np.flatnonzero(np.abs(soundfile.read(files[-1])[0]) > 0.02)[0] == pytest.approx(32000, abs=200)


def test_stream_names_never_share_or_leave_a_folder(tmp_path):
    folders = {stream_folder(tmp_path, name) for name in ("a", "A", "a/#", "a__", "..", "../x", "é", "_")}
    assert len({folder.name.lower() for folder in folders}) == 8
    assert {folder.resolve().parent for folder in folders} == {tmp_path}

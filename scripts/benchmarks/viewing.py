"""What open tabs cost a live run, and the time and size of a report on a million events."""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from msgspec.structs import replace

import echoic
from echoic.events import to_json
from echoic.stream.state.event_log import Entry, EventLog
from scripts.benchmarks.closed_loop import VIEWER, VIEWERS, song_at, to_a_subscriber
from scripts.benchmarks.common import SONG, command, median_seconds, show
from tests.inputs import write_audio
from tests.rig import Bench, exported, of_type


def lost_samples(bench, model, seconds=40):
    bench.jack(256)
    run = bench.listen(
        "--source", "mic:system", "--preset", "birdsong", "--model", model, "--state", bench.folder
    )
    bench.play(write_audio(bench.folder / "song.wav", song_at(48000)), "repeat")
    bench.start(sys.executable, "-c", VIEWER, run.page_url).says("open")
    opened = datetime.now(UTC).isoformat()
    time.sleep(seconds)
    run.terminate()
    run.wait()
    log = exported(bench.folder, "--since", opened)
    show(
        "JACK with 3 tabs",
        sounds=len(of_type(log, "surprise")),
        gaps=[gap["cause"] for gap in of_type(log, "gap")],
    )


def million(folder, model):
    settings = echoic.load_settings("birdsong", None, {"model": model})
    events = [e for e in echoic.analyse(SONG / "gy6or6/test", settings) if e.type in ("surprise", "bout")]
    (folder / "main").mkdir()
    log, start = EventLog(folder / "main", 1e10), datetime(2027, 3, 1, tzinfo=UTC)
    for seq, event in zip(range(1_000_000), cycle(events), strict=False):
        utc = start + timedelta(seconds=seq / 4)
        log.add([Entry(seq + 1, utc.timestamp(), event.type, to_json(replace(event, seq=seq, utc=utc)))])
        if seq % 10_000 == 9_999:
            log.write()
    log.close()
    seconds = median_seconds(lambda: command("report", "--state", folder, "--out", folder / "r.html"), 1)
    show("a report on a million events", seconds=seconds, megabytes=(folder / "r.html").stat().st_size / 1e6)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "bird.npz"
        echoic.fit(SONG / "gy6or6/train", echoic.load_settings("birdsong")).save(model)
        million(Path(scratch), model)
        for viewer in (None, *VIEWERS):
            with tempfile.TemporaryDirectory() as folder, Bench(folder) as bench:
                to_a_subscriber(bench, model, 40, viewer)
        with tempfile.TemporaryDirectory() as folder, Bench(folder) as bench:
            lost_samples(bench, model)

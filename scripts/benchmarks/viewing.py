"""The latency to a subscriber, what open tabs cost a live run, and a report on a million events."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
from msgspec.structs import replace

import echoic
from echoic.events import to_json
from echoic.stream.state.event_log import EventLog
from echoic.stream.state.journal import Entry
from scripts.benchmarks.common import PERIOD, SONG, command, median_seconds, show, song_at
from support.inputs import write_audio
from support.rig import Bench, exported, flags, of_type

VIEWER = """
import signal, sys
from support.rig import browser
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
with browser() as chromium:
    tabs = [chromium.new_page() for _ in range(3)]
    for tab in tabs:
        tab.goto(sys.argv[1])
        tab.locator("#plot svg").first.wait_for()
    print("open", flush=True)
    tab.wait_for_timeout(1e9)
"""

POLLER = """
import json, sys, time
from support.rig import page
print("open", flush=True)
query, seq = "", 0
while True:
    for _ in range(3):
        news = json.loads(page(f"{sys.argv[1]}/stream?name=main{query}")[1])
        time.sleep(0.2 / 3)
    if news["events"]:
        seq = news["events"][-1]["seq"] + 1
    if news["spectrogram"]:
        column = round(news["status"]["time"] / news["spectrogram"]["column_seconds"]) - 2
        query = f"&run={news['status']['run']}&column={column}&seq={seq}"
"""
VIEWERS = {"three tabs": VIEWER, "three tabs' requests": POLLER}
SCRAPER = "import sys, time\nfrom support.rig import page\nwhile True: page(sys.argv[1]); time.sleep(0.2)"


def to_a_subscriber(bench, model, seconds=40, viewer=None):
    """Blocks are written to the run's pipe in real time. Bare publishes go in between."""
    broker, song, arrivals, bare, written = bench.mosquitto(), song_at(48000), [], [], []
    listener, publisher = (paho.Client(paho.CallbackAPIVersion.VERSION2) for _ in range(2))
    listener.on_message = lambda _client, _data, message: arrivals.append((time.perf_counter(), message))
    for client in (listener, publisher):
        client.connect("127.0.0.1", broker.port)
        client.socket().setsockopt(6, 1, 1)
    listener.subscribe([("echoic/main/early", 0), ("bare", 0)])
    threading.Thread(target=listener.loop_forever, daemon=True).start()
    pipe = flags("input.rate=48000", "input.format=f32le", source="-", jsonl=bench.folder / "log.jsonl")
    run = bench.listen(
        *pipe,
        *flags(preset="birdsong", model=model, mqtt=broker.url, state=bench.folder),
        stdin=subprocess.PIPE,
        bufsize=0,
    )
    bench.start(sys.executable, "-c", SCRAPER, run.says(r"http://\S+/metrics")[0])
    if viewer:
        bench.start(sys.executable, "-c", VIEWERS[viewer], run.page_url).says("open")
    start = time.perf_counter()
    for number in range(seconds * 48000 // PERIOD):
        time.sleep(max(0, start + number * PERIOD / 48000 - time.perf_counter()))
        block = song[number * PERIOD :][:PERIOD].tobytes()
        written.append(time.perf_counter())
        run.stdin.write(block)
        if number % 20 == 0:
            time.sleep(0.0025)
            bare.append(time.perf_counter())
            publisher.publish("bare", b"x" * 250)
    time.sleep(0.2)
    listener.disconnect()
    ours = [
        at - written[(round(json.loads(m.payload)["decided"] * 48000) - 1) // PERIOD]
        for at, m in arrivals
        if m.topic != "bare"
    ]
    theirs = np.array([at for at, message in arrivals if message.topic == "bare"]) - bare
    show(
        f"block written to subscriber with {viewer or 'no tab'}, ms at the median and 99th percentile",
        events=len(ours),
        echoic=(1000 * np.percentile(ours, (50, 99))).round(3).tolist(),
        bare_publish=(1000 * np.percentile(theirs, (50, 99))).round(3).tolist(),
    )


def lost_samples(bench, model, seconds=40):
    bench.jack(PERIOD)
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
    seconds = median_seconds(command, "report", "--state", folder, "--out", folder / "r.html", repeats=1)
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

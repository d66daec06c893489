"""Early labels, a rehearsed rule, CPU, and the latencies of a stimulus, a subscriber and LSL."""

import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
from itertools import chain
from pathlib import Path

import jack
import matplotlib.pyplot as plt
import numpy as np
import paho.mqtt.client as paho
import soundfile
from scipy.signal import resample_poly

import echoic
from echoic.events import Trigger
from scripts.benchmarks.common import FINCHES, SONG, score, show
from tests.inputs import write_audio
from tests.rig import JACK_ENVIRONMENT, Bench, exported, isolated, of_type
from tests.rig import echoic as run_command

CONFIDENCES = (0.5, 0.9, 0.98, 0.995, 0.999)
RULES = {"gy6or6": ("de", "e"), "bl26lb16": ("ia", "b"), "bird0": ("de", "f")}
PERIOD = 256


def accuracy_and_rules(scratch):
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for bird, colour in zip(FINCHES, ("#0072b2", "#d55e00", "#009e73"), strict=True):
        test, model = SONG / bird / "test", ("--model", scratch / f"{bird}.npz")
        echoic.fit(SONG / bird / "train", echoic.load_settings("birdsong"), labels=True).save(model[1])

        def point(*settings, test=test, model=model):
            figures = score(
                scratch, test, test, *model, *chain(*(("--set", setting) for setting in settings))
            )
            return round(figures["early_median_ms"], 1), round(figures["early_f1"], 4)

        curve = [point(f"early.confidence={confidence}") for confidence in CONFIDENCES]
        fixed = point("early.confidence=1", "early.deadline=0.0315")
        show(
            f"{bird}, ms and F1", by_confidence=dict(zip(CONFIDENCES, curve, strict=True)), fixed_window=fixed
        )
        axes.plot(*zip(*curve, strict=True), "-o", color=colour, label=bird)
        axes.plot(*fixed, "s", color=colour, markerfacecolor="white")
        after, label = RULES[bird]
        rule = ["--set", f"rules.r.after={after}", "--set", f"rules.r.label={label}"]
        report = run_command("analyse", test, "--preset", "birdsong", *model, *rule).stderr
        show(f"{bird}, {label} after {after}", **json.loads(report[report.index("{") :])["rehearsal"]["r"])
    axes.set(
        xlabel="Median time from onset to label (ms); squares: a fixed window of about 30.5 ms",
        ylabel="F1 of early labels",
        xlim=(0, None),
    )
    axes.legend()
    figure.savefig(Path(__file__).parents[2] / "docs/early-accuracy-against-delay.png", dpi=100)


def song_at(rate):
    samples = np.concatenate(
        [soundfile.read(file)[0] for file in sorted((SONG / "gy6or6/test").glob("*.flac"))]
    )
    return resample_poly(samples, rate, 32000).astype(np.float32)


def cpu(model):
    song = song_at(44100)
    settings = echoic.load_settings("birdsong", None, {"model": model, "rules.r.label": "c"})
    blocks = np.split(song, range(64, len(song), 64))
    pipeline = echoic.Pipeline(settings, echoic.Origin("song", "audio", 44100))
    pipeline.push(song[:441000])
    start = time.process_time()
    triggers = sum(isinstance(event, Trigger) for block in blocks for event in pipeline.push(block))
    show(
        "64-sample blocks at 44.1 kHz",
        cpu_ms_a_second=1000 * (time.process_time() - start) * 44100 / len(song),
        triggers=triggers,
    )


def through_jack(bench, model, seconds=40):
    """Our output is wired back to our input, and a recorder takes both it and the song."""
    bench.jack(PERIOD)
    song = song_at(48000)[: seconds * 48000]
    rule = ["rules.r.label=c|h", "rules.r.play.duration=0.01", "rules.r.play.ramp=0", "actions.echo=0.005"]
    run = bench.listen(
        "--source",
        "mic:system",
        "--preset",
        "birdsong",
        "--model",
        model,
        "--state",
        bench.folder,
        "--arm",
        *chain(*(("--set", s) for s in rule)),
    )
    client, takes = jack.Client("recorder", servername=JACK_ENVIRONMENT["JACK_DEFAULT_SERVER"]), []
    ports = [client.inports.register(name) for name in ("song", "stimulus")]
    client.set_process_callback(lambda frames: takes.append([port.get_array().copy() for port in ports]))
    with client:
        player = bench.play(write_audio(bench.folder / "song.wav", song), "loopback")
        while not client.get_ports("player"):
            time.sleep(0.005)
        time.sleep(0.05)
        client.connect("player:out", ports[0])
        client.connect(client.get_ports("PortAudio", is_output=True)[0], ports[1])
        player.wait()
    run.send_signal(signal.SIGINT)
    run.wait()
    played, stimulus = np.concatenate(takes, axis=1)
    log = exported(bench.folder)
    triggers, sounds = of_type(log, "trigger"), {sound["index"]: sound for sound in of_type(log, "surprise")}
    loud = np.flatnonzero(stimulus)
    starts = loud[np.diff(loud, prepend=-9999) > 100]
    # The recorder's clock is tied to the stream's by the syllables that both have.
    offline = [
        e.onset
        for e in echoic.analyse(
            write_audio(bench.folder / "take.wav", played),
            echoic.load_settings("birdsong", None, {"model": model}),
        )
        if e.type == "early"
    ]
    live = np.array([event["onset"] for event in of_type(log, "early")])
    shifts = (np.array(offline)[:, None] - live).ravel()
    rough = max(shifts[np.abs(shifts) < 5], key=lambda shift: np.sum(np.abs(shifts - shift) < 0.001))
    shift = PERIOD * round(np.mean(shifts[np.abs(shifts - rough) < 0.002]) * 48000 / PERIOD)
    decided = np.array([trigger["decided"] * 48000 + shift for trigger in triggers])
    delays = np.append(starts, np.inf)[np.searchsorted(starts, decided - PERIOD)] - decided
    show(
        f"stimulus after `decided`, period {PERIOD}",
        triggers=len(triggers),
        samples=np.percentile(delays, (0, 50, 100)).round().tolist(),
        within_two_periods_and_1_ms=float(np.mean(delays <= 2 * PERIOD + 48)),
        triggers_in_rehearsal=sum(
            e.type == "trigger"
            for e in echoic.analyse(
                bench.folder / "song.wav",
                echoic.load_settings("birdsong", None, {"model": model, "rules.r.label": "c|h"}),
            )
        ),
        masked=sum(sounds[trigger["index"]]["masked"] for trigger in triggers),
        gaps=len(of_type(log, "gap")),
    )


VIEWER = """
import signal, sys
from tests.rig import browser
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
from tests.rig import page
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
SCRAPER = "import sys, time\nfrom tests.rig import page\nwhile True: page(sys.argv[1]); time.sleep(0.2)"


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
    pipe = [
        "--source",
        "-",
        "--set",
        "input.rate=48000",
        "--set",
        "input.format=f32le",
        "--jsonl",
        bench.folder / "log.jsonl",
    ]
    run = bench.listen(
        *pipe,
        "--preset",
        "birdsong",
        "--model",
        model,
        "--mqtt",
        broker.url,
        "--state",
        bench.folder,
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


def main(scratch):
    accuracy_and_rules(scratch)
    model = scratch / "gy6or6.npz"
    cpu(model)
    for measure in (through_jack, to_a_subscriber):
        with tempfile.TemporaryDirectory() as folder, Bench(folder) as bench:
            measure(bench, model)
    show(
        "LSL over an hour at +100 ppm",
        **json.loads(subprocess.check_output(isolated(sys.executable, "-m", "tests.live.lsl_hour", 3600))),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

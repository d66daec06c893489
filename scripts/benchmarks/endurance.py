"""Trials of unattended running. Name some of `broker jack kills month cages`, or none for all."""

import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import echoic
from echoic.blocks import Lost
from echoic.events import Surprise
from echoic.stream.live.warm_up import warm_up
from echoic.stream.state.event_log import DURABLE
from scripts.benchmarks.common import SONG, show, song_at
from support.inputs import write_audio
from support.rig import Bench, exported, of_type
from support.troubles import broker_troubles, health, jack_restart, killed_once, moment

SYLLABLES_A_DAY = 20_000


def broker(bench):
    logged, received = broker_troubles(bench, bench.folder, restarts=20)
    durable = [event["seq"] for event in received if event["type"] in DURABLE]
    show(
        "20 restarts of the broker",
        logged=len(logged),
        received_all_in_order=list(dict.fromkeys(durable)) == [event["seq"] for event in logged],
        repeats=len(durable) - len(logged),
        gaps=len(of_type(logged, "gap")),
    )


def jack(bench):
    seconds, gap, away = jack_restart(bench, bench.folder)
    show("JACK restarted", listening_after=seconds, away=away, gap=gap)


def kills(bench):
    earlier, missing, stale, kept = [], [0.0], [], True
    for seconds in np.random.default_rng(0).uniform(0.1, 1.6, 50):
        received, killed = killed_once(bench, bench.folder, seconds)
        logged = exported(bench.folder)
        kept = kept and logged[: len(earlier)] == earlier
        earlier = logged
        known = {(e["run"], e["seq"]) for e in logged}
        missing += [killed - moment(event) for event in received if (event["run"], event["seq"]) not in known]
        if (checkpoint := bench.folder / "main/checkpoint.npz").exists():
            stale.append(min(seconds, killed - float(np.load(checkpoint)["checkpoint/utc"])))
    show(
        "50 kills, checkpoints every 0.5 s",
        logged_events_kept=kept,
        oldest_missing_s=max(missing),
        most_learning_lost_s=max(stale),
    )


def month(bench):
    """Each day is the same song over and over, and then a night that is skipped as lost input."""
    song = song_at(32000)
    blocks = np.array_split(song[: len(song) // 32 * 32], 100)
    settings, origin = echoic.load_settings("birdsong"), echoic.Origin("month", "audio", 32000)
    warm_up(settings, origin)  # As a live run does, or the first day would pay for loading the kernels.
    pipeline = echoic.Pipeline(settings, origin)
    days, last_pass = [], []
    for day in range(30):
        heard, start = 0, time.process_time()
        while heard < SYLLABLES_A_DAY:
            began = round(pipeline.time * 32000)
            onsets = [
                e.onset for block in blocks for e in pipeline.push(block) if isinstance(e, Surprise) and e.ppm
            ]
            heard += len(onsets)
        days.append((1e6 * (time.process_time() - start) / heard, psutil.Process().memory_info().rss / 1e6))
        last_pass.append(np.array(onsets) * 32000 - began)
        pipeline.push(Lost((day + 1) * 86_400 - pipeline.time, "device"))
    show(
        "30 days: first, second and last",
        microseconds_a_syllable=[round(days[day][0], 1) for day in (0, 1, -1)],
        megabytes=[round(days[day][1], 1) for day in (0, 1, -1)],
        worst_onset_difference_in_samples=float(np.abs(last_pass[-1] - last_pass[0]).max()),
    )


def cages(bench, seconds=600, model=None, bird="gy6or6", **options):
    bench.jack(512, channels=32)
    settings = bench.folder / "aviary.toml"
    if model is None:
        echoic.fit(SONG / bird / "train", echoic.load_settings("birdsong")).save(
            model := bench.folder / "bird.npz"
        )
    streams = "".join(f"[streams.cage{channel}]\ninput.channel = {channel}\n" for channel in range(1, 33))
    settings.write_text(
        f'preset = "birdsong"\nsource = "mic:system"\nmodel = "{model}"\nstate = "state"\n{streams}'
    )
    run = bench.listen("--config", settings, "--mqtt", bench.mosquitto().url, **options)
    bench.play(write_audio(bench.folder / "song.wav", song_at(48000, bird)), "repeat")
    time.sleep(5)
    before, _ = run.usage()
    time.sleep(seconds)
    (after, megabytes), statuses = run.usage(), health(run)[1]
    run.send_signal(signal.SIGINT)
    run.wait()
    log = exported(bench.folder / "state", "--stream", "cage32")
    show(
        f"32 cages for {seconds} s",
        cores=(after - before) / seconds,
        megabytes=megabytes,
        syllables_a_cage=sum(event["ppm"] is not None for event in of_type(log, "surprise")),
        gaps=[(gap["cause"], round(gap["offset"] - gap["onset"], 4)) for gap in of_type(log, "gap")],
        dropped=sum(sum(status["dropped"].values()) for status in statuses),
    )


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (broker, jack, kills, month, cages)}
    for name in sys.argv[1:] or trials:
        with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
            trials[name](bench)

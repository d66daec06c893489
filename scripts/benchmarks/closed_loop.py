"""Early labels, a rehearsed rule, CPU, and the latencies of a stimulus and of LSL."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jack
import matplotlib.pyplot as plt
import numpy as np

import echoic
from echoic.events import Trigger
from scripts.benchmarks.common import FINCHES, PERIOD, RULES, SONG, score, show, song_at
from support.inputs import write_audio
from support.rig import JACK_ENVIRONMENT, Bench, exported, flags, isolated, of_type
from support.rig import echoic as run_command

CONFIDENCES = (0.5, 0.9, 0.98, 0.995, 0.999)


def accuracy_and_rules(scratch):
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for bird, colour in zip(FINCHES, ("#0072b2", "#d55e00", "#009e73"), strict=True):
        test, model = SONG / bird / "test", ("--model", scratch / f"{bird}.npz")
        echoic.fit(SONG / bird / "train", echoic.load_settings("birdsong"), labels=True).save(model[1])

        def point(*settings, test=test, model=model):
            figures = score(scratch, test, test, *model, *flags(*settings))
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
        xlabel="Median time from onset to label (ms); squares: always waiting for the deadline",
        ylabel="F1 of early labels",
        xlim=(0, None),
    )
    axes.legend(loc="lower left")
    figure.savefig(Path(__file__).parents[2] / "docs/early-accuracy-against-delay.png", dpi=100)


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
        *flags(source="mic:system", preset="birdsong", model=model, state=bench.folder),
        "--arm",
        *flags(*rule),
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


def main(scratch):
    accuracy_and_rules(scratch)
    model = scratch / "gy6or6.npz"
    cpu(model)
    with Bench(scratch) as bench:
        through_jack(bench, model)
    show(
        "LSL over an hour at +100 ppm",
        **json.loads(subprocess.check_output(isolated(sys.executable, "-m", "support.lsl_hour", 3600))),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

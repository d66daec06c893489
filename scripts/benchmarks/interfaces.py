"""Every command, the library and a live run: on one second, on a usual input and on ten times that.

All inputs are generated here, and none was used for tuning. Name some of `commands library live idle start`,
or none for all.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import echoic
from scripts.benchmarks.common import median_seconds, show
from support.inputs import melody_audio, tone_audio, transition, write_audio, write_midi, write_table
from support.rig import ANY_PORTS, ECHOIC, Bench
from support.synthetic_song import sing
from support.troubles import PIPE

USUAL_SECONDS = 300
SIZES = {"second": 1, "usual": USUAL_SECONDS, "tenfold": 10 * USUAL_SECONDS}
RATE, FILE_SECONDS, SOUNDS_A_SECOND = 48_000, 30, 10
ROWS_A_SECOND = 67
"""A usual table or log holds a day of song, and not five minutes."""
MOTIFS = ("abc", "abd", "acd", "adb", "aacb")

# A child's peak memory starts at its parent's, so a small process stands between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""
COMMANDS = {
    "fit": "fit song --preset birdsong --out bird.npz",
    "fit --labels": "fit song --preset birdsong --labels --out taught.npz",
    "fit --gallery": "fit song --preset birdsong --out shown.npz --gallery out/gallery.html",
    "fit, MIDI": "fit notes.mid --preset midi --out style.npz",
    "labels": "labels bird.npz",
    "analyse, song": "analyse song --preset birdsong --jobs 1",
    "analyse, song with a model": "analyse song --preset birdsong --model taught.npz --jobs 1",
    "analyse, short files": "analyse short --preset birdsong --model taught.npz --jobs 1",
    "analyse, short files on all cores": "analyse short --preset birdsong --model taught.npz --jobs {cores}",
    "analyse, tones": "analyse tones.wav --preset tones",
    "analyse, music": "analyse voice.wav --preset music",
    "analyse, MIDI": "analyse notes.mid --preset midi",
    "analyse, MIDI with a corpus": "analyse notes.mid --preset midi --model style.npz",
    "analyse, table": "analyse day.csv --preset birdsong",
    "annotate": "annotate song --model taught.npz --out out/labels",
    "evaluate": "evaluate song --model taught.npz",
    "agreement": "agreement song song",
    "context-test": "context-test day.csv",
    "compare": "compare song",
    "calibrate": "calibrate day.csv",
    "report, recordings": "report song --model taught.npz --out out/song.html",
    "report, events": "report day.jsonl --out out/day.html",
    "export": "export day.jsonl",
    "export --format bids": "export day.jsonl --format bids --out out/events.tsv",
    "synth": "synth transition --trials {trials} --out out/trials.wav",
    "trials": "trials trials.csv",
    "tune": "tune trials.csv",
}
SIZELESS = ("--help", "devices", "schema", "settings --preset tones")


def motifs(rng, count):
    return "".join(rng.choice(MOTIFS, count))[:count]


def write_song(folder, seconds, file_seconds, rng):
    folder.mkdir()
    for number in range(max(1, seconds // file_seconds)):
        labels = motifs(rng, min(seconds, file_seconds) * SOUNDS_A_SECOND - 3)
        song = sing(labels, RATE, seed=number)
        write_audio(folder / f"{number}.wav", song.samples, RATE, "PCM_16")
        write_table(folder / f"{number}.csv", zip(song.onsets, song.offsets, labels, strict=True))


def write_inputs(folder, seconds):
    rng, rows = np.random.default_rng(seconds), seconds * ROWS_A_SECOND if seconds > 1 else SOUNDS_A_SECOND
    (folder / "out").mkdir(parents=True)
    write_song(folder / "song", seconds, FILE_SECONDS, rng)
    write_song(folder / "short", seconds, 5, rng)
    tones = tone_audio(transition(seconds, 20 * min(seconds, FILE_SECONDS), 0), snr_db=30)
    voice = melody_audio(rng.integers(55, 80, 3 * min(seconds, FILE_SECONDS)), RATE, 1 / 3, gap=0.05)
    for name, samples in (("tones", tones), ("voice", voice)):
        write_audio(folder / f"{name}.wav", np.resize(samples, seconds * RATE), RATE, "PCM_16")
    write_midi(folder / "notes.mid", 64 + rng.binomial(24, 0.5, seconds * SOUNDS_A_SECOND) - 12, 100)
    onsets = np.arange(rows) / SOUNDS_A_SECOND + np.arange(rows) // 50 * 5
    write_table(folder / "day.csv", zip(onsets, onsets + 0.06, motifs(rng, rows), strict=True))
    with (folder / "day.jsonl").open("w") as events:
        subprocess.run([*ECHOIC, *COMMANDS["analyse, table"].split()], cwd=folder, stdout=events, check=True)
    with (folder / "trials.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("trial", "onset_s", "label"))
        for trial in range(trial_count(seconds)):
            symbols = transition(trial)[: 20 * seconds]
            writer.writerows((trial, place / 20, symbol) for place, symbol in enumerate(symbols))


def trial_count(seconds):
    return max(1, seconds // 3)


def measured(words, folder, **options):
    """Seconds and peak megabytes, or the reason for which the input is refused."""
    done = subprocess.run(
        [sys.executable, "-c", METER, *ECHOIC, *words], cwd=folder, capture_output=True, **options
    )
    status, seconds, megabytes = map(float, done.stdout.split())
    return done.stderr.decode().splitlines()[-1] if status else (round(seconds, 2), round(megabytes))


def commands(folders):
    for line in SIZELESS:
        show(line, seconds_and_megabytes=measured(line.split(), folders["second"]))
    for name, line in COMMANDS.items():
        figures = {
            size: measured(line.format(trials=trial_count(SIZES[size]), cores=os.cpu_count()).split(), folder)
            for size, folder in folders.items()
        }
        show(f"{name}, seconds and megabytes", **figures)


def library(folders):
    song, tones, midi = map(echoic.load_settings, ("birdsong", "tones", "midi"))
    calls = {
        "fit": lambda folder: echoic.fit(folder / "song", song),
        "analyse, song": lambda folder: list(echoic.analyse(folder / "song", song)),
        "analyse, tones": lambda folder: list(echoic.analyse(folder / "tones.wav", tones)),
        "analyse, MIDI": lambda folder: list(echoic.analyse(folder / "notes.mid", midi)),
        "analyse, table": lambda folder: list(echoic.analyse(folder / "day.csv", song)),
        "evaluate": lambda folder: echoic.evaluate(folder / "song", song),
        "model_trials": lambda folder: echoic.model_trials(folder / "trials.csv"),
    }
    for name, call in calls.items():
        call(folders["second"])
        seconds = {size: median_seconds(call, folder, repeats=1) for size, folder in folders.items()}
        show(f"echoic.{name}, seconds", **seconds)


def live(folders):
    """A pipe gives song as fast as it is taken, and the run ends when the broker has every event."""
    song = sing(motifs(np.random.default_rng(0), FILE_SECONDS * SOUNDS_A_SECOND), RATE).samples
    with Bench(folders["second"]) as bench:
        for name, options in (("Mosquitto", ["--mqtt", bench.mosquitto().url]), ("its own broker", [])):
            figures = {}
            for size, folder in folders.items():
                words = ["run", *PIPE, *ANY_PORTS, *options, "--state", tempfile.mkdtemp(dir=folder)]
                figures[size] = measured(words, folder, input=np.resize(song, SIZES[size] * RATE).tobytes())
            show(f"run with {name}, seconds and megabytes", **figures)


def idle(folders, seconds=15):
    hiss = write_audio(folders["second"] / "hiss.wav", np.random.default_rng(0).normal(0, 1e-3, 10 * RATE))
    inputs = [("mic:system", preset) for preset in ("birdsong", "tones", "music")]
    for source, preset in [*inputs, ("midi:virtual", "midi"), ("mqtt", "tones")]:
        with Bench(tempfile.mkdtemp(dir=folders["second"])) as bench:
            bench.jack(256)
            run = bench.listen("--source", source, "--preset", preset, "--state", bench.folder)
            if source.startswith("mic"):
                bench.play(hiss, "repeat")
            time.sleep(2)
            before, _ = run.usage()
            time.sleep(seconds)
            after, megabytes = run.usage()
        share = 100 * (after - before) / seconds
        show(f"idle, {source}, {preset}", percent_of_a_core=share, megabytes=megabytes)


def start(folders):
    """Until a run is listening, with an empty cache of compiled kernels and then with a full one."""
    model = folders["usual"] / "start.npz"
    echoic.fit(folders["usual"] / "song", echoic.load_settings("birdsong")).save(model)
    for preset, *options in (("tones",), ("music",), ("birdsong",), ("birdsong", "--model", model)):
        with tempfile.TemporaryDirectory() as cache:
            seconds, environment = [], os.environ | {"NUMBA_CACHE_DIR": cache}
            for _ in range(4):
                with Bench(tempfile.mkdtemp(dir=cache)) as bench:
                    began = time.perf_counter()
                    words = [*PIPE, "--preset", preset, *options, "--state", bench.folder]
                    bench.listen(*words, stdin=subprocess.PIPE, env=environment)
                    seconds.append(time.perf_counter() - began)
        name = f"{preset} with a model" if options else preset
        show(f"listening, {name}, seconds", cold=seconds[0], warm=float(np.median(seconds[1:])))
    with tempfile.TemporaryDirectory() as cache:
        words = COMMANDS["fit --labels"].replace("taught", "cold").split()
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        show("fit --labels, cold", seconds_and_megabytes=measured(words, folders["usual"], env=environment))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, library, live, idle, start)}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, size) for size in SIZES}
        for size, folder in folders.items():
            write_inputs(folder, SIZES[size])
        for name in sys.argv[1:] or parts:
            parts[name](folders)

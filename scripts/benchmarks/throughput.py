"""Speed of the whole pipeline through the library and the commands, and the time to start."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import echoic
from echoic.stream.blocks import Row
from scripts.benchmarks.common import FINCHES, SONG, command, median_seconds, show
from tests.inputs import tone_audio, transition, write_audio
from tests.rig import Bench
from tests.shared_data import SHARED


def run_through(preset, origin, blocks):
    pipeline = echoic.Pipeline(echoic.load_settings(preset), origin)
    return median_seconds(lambda: [pipeline.push(block) for block in blocks], 3)


def audio_speed(name, preset, samples, rate):
    speeds = {}
    for size in (64, 256, 32768):
        blocks = np.split(samples, range(size, len(samples), size))
        speeds[f"blocks_of_{size}"] = (
            len(samples) / rate / run_through(preset, echoic.Origin(name, "audio", rate), blocks)
        )
    show(f"{name}, times real time", **speeds)


def start_up(scratch, preset):
    seconds = []
    for _ in range(5):
        with Bench(scratch) as bench:
            start = time.perf_counter()
            bench.listen(
                "--source", "-", "--preset", preset, "--set", "input.rate=48000", stdin=subprocess.PIPE
            )
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def main(scratch):
    for bird in FINCHES:
        files = [
            soundfile.read(file, dtype="float32") for file in sorted((SONG / bird / "test").glob("*.flac"))
        ]
        audio_speed(bird, "birdsong", np.concatenate([samples for samples, _ in files]), files[0][1])
    tones = tone_audio(transition(1, 4000, 0), 0.025, snr_db=20)
    audio_speed("25 ms tones at 20 dB SNR", "tones", tones, 48000)
    audio_speed("singing", "music", *soundfile.read(SHARED / "data/music/singing.flac", dtype="float32"))
    rows = [
        Row(place / 10, place / 10 + 0.05, str(label)) for place, label in enumerate(transition(1, 50_000, 0))
    ]
    pipeline = echoic.Pipeline(echoic.load_settings("birdsong"), echoic.Origin("table", "table"))
    show(
        "table",
        microseconds_a_row=1e6
        * median_seconds(lambda: [pipeline.push(r) and 0 for r in rows], 1)
        / len(rows),
    )

    second, hour = write_audio(scratch / "second.wav", tones[:48000]), scratch / "hour.wav"
    write_audio(
        hour, np.resize(np.concatenate([samples for samples, _ in files]), 3600 * 32000), 32000, "PCM_16"
    )
    show(
        "commands, seconds",
        help=median_seconds(lambda: command("--help")),
        analyse_one_second=median_seconds(lambda: command("analyse", second, "--preset", "tones")),
        analyse_an_hour_of_song=median_seconds(lambda: command("analyse", hour, "--preset", "birdsong"), 1),
        **{f"listening_{preset}": start_up(scratch, preset) for preset in ("tones", "birdsong")},
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

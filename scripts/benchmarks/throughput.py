"""Speed of the whole pipeline on real recordings: on one core by block size, and an archive on two."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

import echoic
from scripts.benchmarks.common import FINCHES, SONG, command, median_seconds, show, song_at
from support.inputs import tone_audio, transition
from support.shared_data import SHARED

ARCHIVE_COPIES = 24


def audio_speed(name, preset, samples, rate):
    def run(pipeline, blocks):
        for block in blocks:
            pipeline.push(block)

    speeds = {}
    for size in (64, 256, 32768):
        pipeline = echoic.Pipeline(echoic.load_settings(preset), echoic.Origin(name, "audio", rate))
        seconds = median_seconds(run, pipeline, np.split(samples, range(size, len(samples), size)), repeats=3)
        speeds[f"blocks_of_{size}"] = len(samples) / rate / seconds
    show(f"{name}, times real time", **speeds)


def archive(folder):
    for copy in range(ARCHIVE_COPIES):
        for file in SONG.glob("b*/*/*.flac"):
            (folder / f"{copy}-{file.name}").symlink_to(file)
    arguments = ("analyse", folder, "--preset", "birdsong", "--jobs")
    # They take turns, so that both meet the same load on the machine.
    turns = [[median_seconds(command, *arguments, jobs, repeats=1) for jobs in (1, 2)] for _ in range(3)]
    one, two = np.median(turns, axis=0)
    hours = sum(soundfile.info(file).duration for file in folder.iterdir()) / 3600
    show("an archive", hours=hours, seconds_on_one_core=one, seconds_on_two=two, ratio=one / two)


if __name__ == "__main__":
    for bird in FINCHES:
        audio_speed(bird, "birdsong", song_at(32000, bird), 32000)
    tones = tone_audio(transition(1, 4000, 0), 0.025, snr_db=20)
    audio_speed("25 ms tones at 20 dB SNR", "tones", tones, 48000)
    audio_speed("singing", "music", *soundfile.read(SHARED / "data/music/singing.flac", dtype="float32"))
    with tempfile.TemporaryDirectory() as scratch:
        archive(Path(scratch))

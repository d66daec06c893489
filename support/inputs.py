"""Small inputs for the tests, and the shortest way through the pipeline."""

import csv

import mido
import msgspec
import numpy as np
import soundfile

import echoic
from echoic.config.segmenters import PAPER_FREQUENCIES
from echoic.offline.experiments.stimuli import random_symbols, regular_symbols, render_tones
from support.shared_data import SHARED


def transition(seed=0, random=100, regular=40):
    rng = np.random.default_rng(seed)
    return np.concatenate([random_symbols(random, rng), regular_symbols(regular, 10, rng)])


def tone_audio(symbols, duration=0.05, rate=48000, snr_db=None, seed=0):
    audio = render_tones(np.take(PAPER_FREQUENCIES, symbols), duration, rate)
    if snr_db is not None:
        audio += np.random.default_rng(seed).normal(0, audio.std() / 10 ** (snr_db / 20), len(audio))
    return audio


def paper_trials():
    with (SHARED / "data/tones/trials.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["condition"] == "randreg"]
    numbers = ("cycle", "tone_ms", "transition")
    return [
        {key: int(row[key]) for key in numbers} | {"symbols": list(map(int, row["symbols"].split()))}
        for row in rows
    ]


def melody_audio(notes, rate=44100, duration=0.35, gap=0.0, vibrato=0.0):
    """A harmonic voice that glides between notes if there is no gap."""
    size = round(duration * rate)
    times = np.arange(size * len(notes)) / rate
    glide = np.ones(rate // 50) / (rate // 50)
    steps = np.pad(np.repeat(np.array(notes, float), size), len(glide), "edge")
    pitch = np.convolve(steps, glide, "same")[len(glide) : -len(glide)] + vibrato * np.sin(
        2 * np.pi * 5.5 * times
    )
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((pitch - 69) / 12)) / rate
    within = np.arange(len(times)) % size / rate
    envelope = np.clip(np.minimum(within, duration - gap - within) / 0.01, 0, 1) if gap else 1
    return (0.2 * envelope * sum(np.sin(k * phase) / k for k in range(1, 6))).astype(np.float32)


def write_audio(path, samples, rate=48000, subtype="FLOAT"):
    soundfile.write(path, samples, rate, subtype if path.suffix == ".wav" else None)
    return path


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("onset_s", "offset_s", "label"), *rows])
    return path


def write_midi(path, notes, milliseconds=50):
    track = mido.MidiTrack()
    for note in notes:
        track.append(mido.Message("note_on", note=int(note), velocity=80, time=0))
        track.append(mido.Message("note_off", note=int(note), time=milliseconds))
    mido.MidiFile(ticks_per_beat=500, tracks=[track]).save(path)
    return path


def events_of(blocks, preset, origin, **overrides):
    """The events as plain dictionaries, without the run's id. `ppm__noise` stands for `ppm.noise`."""
    settings = echoic.load_settings(preset, None, {k.replace("__", "."): v for k, v in overrides.items()})
    pipeline = echoic.Pipeline(settings, origin)
    events = [event for block in blocks for event in pipeline.push(block)] + pipeline.finish()
    return [msgspec.to_builtins(event) | {"run": ""} for event in events]


def heard(audio, preset, rate=48000, cuts=(), **overrides):
    return events_of(np.split(audio, cuts), preset, echoic.Origin("audio", "audio", rate), **overrides)


def labels(events):
    return [event["label"] for event in events if event["type"] == "surprise"]

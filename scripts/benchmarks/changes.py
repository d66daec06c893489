"""False alarms and delays of change detection, through the same code as `echoic analyse`."""

import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

import echoic
from echoic.blocks import Origin, Row
from echoic.detectors.regime.observations import Observation
from echoic.events import Change, Surprise
from echoic.formats.annotations import read_annotation
from echoic.formats.midi import MidiFile
from echoic.offline.calibration.calibrate import summarise_delays
from echoic.offline.calibration.scenarios import CHANGES, Planter, draw
from echoic.offline.experiments.stimuli import random_symbols, regular_symbols
from scripts.benchmarks.common import FINCHES, SONG, show
from support.shared_data import SHARED

RUNS, BASELINE, HORIZON = 40, 5000, 6000
NULL_STREAMS, NULL_LENGTH = 10, 50_000
TABLE = Origin("table", "table")


def tables(bird):
    return [*sorted((SONG / bird / "train").glob("*.csv")), *sorted((SONG / bird / "test").glob("*.csv"))]


@cache
def takes(bird):
    recordings = [[row for row in read_annotation(file) if row.label != "-"] for file in tables(bird)]
    return [
        [
            Observation(
                row.label,
                rows[place - 1].label if place else None,
                row.onset,
                {"length": row.end - row.onset},
            )
            for place, row in enumerate(rows)
        ]
        for rows in recordings
    ]


def as_rows(stream):
    return [Row(sound.time, sound.time + sound.values["length"], sound.label) for sound in stream]


def changes_in(blocks, preset="birdsong", origin=TABLE, overrides=None):
    pipeline = echoic.Pipeline(echoic.load_settings(preset, None, overrides), origin)
    return [event for block in blocks for event in pipeline.push(block) if isinstance(event, Change)]


def false_alarms(bird, seed, overrides=None, length=NULL_LENGTH):
    rows = as_rows(draw(takes(bird), length, np.random.default_rng([1, seed])))
    return len(changes_in(rows, overrides=overrides)), len(rows)


def planted(bird, name, seed, overrides=None, horizon=HORIZON):
    """The delay, and the number of events after the change."""
    rng = np.random.default_rng([2, seed])
    before, after = CHANGES[name](Planter(takes(bird), rng))
    baseline = list(draw(takes(bird), BASELINE, rng, before))
    rows = as_rows([*baseline, *draw(takes(bird), horizon, rng, after, baseline[-1].time)])
    delays = [
        event.index + 1 - len(baseline)
        for event in changes_in(rows, overrides=overrides)
        if event.index >= len(baseline)
    ]
    return (delays or [math.inf])[0], len(delays)


def song_tables(pool):
    for bird in FINCHES:
        alarms, syllables = np.sum(
            list(pool.map(false_alarms, [bird] * NULL_STREAMS, range(NULL_STREAMS))), axis=0
        )
        show(f"{bird}, unchanging", alarms=int(alarms), syllables=int(syllables))
        for name in CHANGES:
            delays, counts = np.array(list(pool.map(planted, [bird] * RUNS, [name] * RUNS, range(RUNS)))).T
            show(
                f"{bird}, {name}",
                **summarise_delays(delays),
                median_events=np.median(counts),
                mean_events=counts.mean(),
            )
        events = echoic.analyse(tables(bird), echoic.load_settings("birdsong"), continuous=True)
        show(f"{bird}, true order", alarms=[describe(event) for event in events if isinstance(event, Change)])


def describe(event):
    moved = [
        f"{move.previous or ''}>{move.label} {move.before:.2f} to {move.after:.2f}"
        for move in event.moved[:3]
    ]
    where = f"{Path(event.source).stem} #{event.index}"
    return f"{where} {event.signal} {event.before:.2f} to {event.after:.2f} {moved}"


def tones():
    counts = {"random, regular": [], "random, regular, random": []}
    for seed in range(200):
        rng = np.random.default_rng(seed)
        start = [random_symbols(100, rng), regular_symbols(600, (10, 20)[seed % 2], rng)]
        for name, parts in zip(counts, (start, [*start, random_symbols(300, rng)]), strict=True):
            rows = [
                Row(0.05 * place, None, str(symbol)) for place, symbol in enumerate(np.concatenate(parts))
            ]
            counts[name].append(len(changes_in(rows, "tones", overrides={"seed": seed})))
    for name, found in counts.items():
        show(f"tones, {name}", runs_by_number_of_events=np.bincount(found).tolist())


def melodies(pause, seed=0, notes=300_000):
    tunes = [list(MidiFile(file).blocks()) for file in sorted((SHARED / "data/music/melodies").iterdir())]
    rng, messages, start, played = np.random.default_rng(seed), [], 0.0, 0
    while played < notes:
        tune = tunes[rng.integers(len(tunes))]
        messages += [message._replace(time=message.time + start) for message in tune]
        start = messages[-1].time + pause
        played = played + sum(m.status >> 4 == 9 and m.value > 0 for m in tune)
    alarms = changes_in(messages, "midi", Origin("shuffle", "midi"))
    budget = echoic.load_settings("midi").change.budget
    show(
        f"melodies, pauses of {pause} s",
        notes=played,
        budget_allows=played / budget,
        alarms=[(a.index, a.signal) for a in alarms],
    )


def audio(scratch, bird, other):
    def stitched(name, seconds, seed, speed=100, days="*"):
        files, rng = sorted((SONG / name).glob(f"{days}/*.flac")), np.random.default_rng(seed)
        while seconds > 0:
            samples, _ = soundfile.read(files[rng.integers(len(files))], dtype="float32")
            seconds -= len(samples) / 32000
            yield samples if speed == 100 else resample_poly(samples, 100, speed)

    def first_alarm(after, **overrides):
        pipeline = echoic.Pipeline(echoic.load_settings("birdsong", None, model | overrides), origin)
        for samples in stitched(bird, 600, 1, days="train"):
            pipeline.push(samples)
        syllables = 0
        for event in (event for samples in after for event in pipeline.push(samples)):
            syllables += isinstance(event, Surprise) and event.hmm is not None
            if isinstance(event, Change):
                return syllables, event.signal
        return None

    model, origin = {"model": scratch / "model.npz"}, Origin("stitched", "audio", 32000)
    echoic.fit(SONG / bird / "train", echoic.load_settings("birdsong")).save(model["model"])
    # Resampling also changes the tempo, so that is not watched for the pitch shifts.
    show(
        f"{bird}, audio",
        alarms_in_an_hour=[
            describe(event) for event in changes_in(stitched(bird, 3600, 0), origin=origin, overrides=model)
        ],
        switch_of_bird=first_alarm(stitched(other, 300, 2)),
        next_day=first_alarm(
            soundfile.read(file, dtype="float32")[0] for file in sorted((SONG / bird / "test").glob("*.flac"))
        ),
        pitch_down_5_percent=first_alarm(stitched(bird, 600, 2, 95), **{"change.tempo": 0}),
        pitch_up_5_percent=first_alarm(stitched(bird, 600, 2, 105), **{"change.tempo": 0}),
    )


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool, tempfile.TemporaryDirectory() as folder:
        tones()
        list(pool.map(melodies, (0.0, 5.0)))
        for place, bird in enumerate(FINCHES):
            audio(Path(folder), bird, FINCHES[place - 1])
        song_tables(pool)

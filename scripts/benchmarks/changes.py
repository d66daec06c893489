"""False alarms and delays of change detection from tables, through the same code as `echoic analyse`."""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np

import echoic
from echoic.blocks import Origin, Row
from echoic.detectors.regime.detector import DAY
from echoic.detectors.regime.observations import Observation
from echoic.events import Change
from echoic.formats.annotations import read_annotation
from echoic.formats.midi import MidiFile
from echoic.offline.calibration.calibrate import summarise_delays
from echoic.offline.calibration.days import PITCH_DRIFT, SLOW_CHANGES, Course, live_through
from echoic.offline.calibration.scenarios import CHANGES, Planter, draw
from echoic.offline.experiments.stimuli import random_symbols, regular_symbols
from scripts.benchmarks.common import FINCHES, SONG, show
from support.shared_data import SHARED

RUNS, BASELINE, HORIZON = 40, 5000, 6000
NULL_STREAMS, NULL_LENGTH = 10, 50_000
SLOW_RUNS = 20
CONTEXTS = {"a second-order rule is reversed": (1, 0), "a second-order rule arises": (0.5, 1)}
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
                {},
                duration=row.end - row.onset,
            )
            for place, row in enumerate(rows)
        ]
        for rows in recordings
    ]


def as_rows(stream):
    return [Row(sound.time, sound.time + sound.duration, sound.label) for sound in stream]


def changes_in(blocks, preset="birdsong", origin=TABLE, overrides=None):
    pipeline = echoic.Pipeline(echoic.load_settings(preset, None, overrides), origin)
    return [event for block in blocks for event in pipeline.push(block) if isinstance(event, Change)]


def false_alarms(bird, seed, overrides=None, length=NULL_LENGTH):
    rows = as_rows(draw(takes(bird), length, np.random.default_rng([1, seed])))
    return len(changes_in(rows, overrides=overrides)), len(rows)


def planted(bird, name, seed, overrides=None, horizon=HORIZON):
    rng = np.random.default_rng([2, seed])
    return delay_of(CHANGES[name](Planter(takes(bird), rng)), bird, rng, overrides, horizon)


def delay_of(edits, bird, rng, overrides=None, horizon=HORIZON):
    """The delay, and the number of events after the change."""
    before, after = edits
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
        show(f"{bird}, true order", alarms=[event.summary for event in events if isinstance(event, Change)])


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


def second_order(bird, chances, seed):
    rng = np.random.default_rng([3, seed])
    return delay_of(Planter(takes(bird), rng).context(*chances), bird, rng)[0]


def lived(bird, name, seed):
    """When alarms came, as a share of the time from the change's start to its horizon, and in days."""
    rng = np.random.default_rng([4, seed])
    course = SLOW_CHANGES[name](Planter(takes(bird), rng)) if name else Course(0, 60)
    events = changes_in(as_rows(live_through(takes(bird), course, rng)))
    days = [event.decided / DAY - course.steady_days for event in events]
    return [day for day in days if day < course.horizon], course.horizon


def slow_tables(pool):
    for bird in FINCHES:
        ordinary = pool.map(lived, [bird] * 4, [None] * 4, range(4))
        show(f"{bird}, sixty ordinary days", alarms=[len(days) for days, _ in ordinary])
        for name in SLOW_CHANGES.keys() - {PITCH_DRIFT}:
            runs = list(pool.map(lived, [bird] * SLOW_RUNS, [name] * SLOW_RUNS, range(SLOW_RUNS)))
            show(
                f"{bird}, {name}, in days",
                **summarise_delays([min([day for day in days if day > 0] or [math.inf]) for days, _ in runs]),
                horizon=runs[0][1],
                mean_events=np.mean([len(days) for days, _ in runs]),
            )


def contexts(pool):
    for bird in FINCHES:
        for name, chances in CONTEXTS.items():
            delays = list(pool.map(second_order, [bird] * RUNS, [chances] * RUNS, range(RUNS)))
            show(f"{bird}, {name}", **summarise_delays(delays))


def music(pool):
    tones()
    list(pool.map(melodies, (0.0, 5.0)))


PARTS = {part.__name__: part for part in (music, song_tables, contexts, slow_tables)}

if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](pool)

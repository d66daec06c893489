"""The published tables of Harrison, Bianco, Chait and Pearce (2020)."""

import csv

import echoic
from echoic.offline.experiments.trials import Trials
from support.shared_data import SHARED


def rows(name):
    with (SHARED / "data" / name).open() as file:
        return list(csv.DictReader(file))


def chords(corpus):
    table = rows(f"chords/{corpus}.csv")
    return Trials.of(
        {
            ours: [float(row[theirs]) for row in table]
            for ours, theirs in (("trial", "piece"), ("onset_s", "time"), ("label", "symbol"))
        }
    )


def chord_settings(row, keys=("alphabet_size", "order_bound", "ltm_half_life", "ltm_asymptote")):
    return echoic.load_settings(
        "midi",
        None,
        {"ppm.ltm_half_life": 10, "ppm.max_contexts": 10**6} | {f"ppm.{key}": row[key] for key in keys},
    )

"""Copies of annotated recordings in which the bird has changed."""

import numpy as np
import soundfile
from scipy.signal import correlate, resample_poly

from echoic.formats.annotations import read_annotation
from support.inputs import write_table


def stretched(samples, rate, factor):
    """Longer by a factor at the same pitch, by overlapping and adding the grains that fit best."""
    hop, slack = round(0.004 * rate), round(0.0015 * rate)
    padded, window = np.pad(samples, (hop + slack, 8 * hop)), np.hanning(2 * hop + 1)[:-1]
    result, taken = np.zeros(round(len(samples) * factor) + 3 * hop), slack - hop
    for start in range(0, len(result) - 2 * hop, hop):
        near = round(start / factor)
        natural = padded[taken + hop : taken + 3 * hop] if start else padded[slack : slack + 2 * hop]
        taken = near + int(
            correlate(padded[near : near + 2 * (hop + slack)], natural, "valid", "direct").argmax()
        )
        result[start : start + 2 * hop] += window * padded[taken : taken + 2 * hop]
    return result[hop : -2 * hop]


def changed(pitch=1.0, tempo=1.0, decibels=0.0):
    def change(samples, rate, rows):
        if pitch != 1:
            samples = resample_poly(samples, 100, round(100 * pitch))
        if pitch != tempo:
            samples = stretched(samples, rate, pitch / tempo)
        return samples * 10 ** (decibels / 20), [(on / tempo, off / tempo, label) for on, off, label in rows]

    return change


def without(label):
    """The recording's own quietest stretch stands in for every such syllable."""

    def change(samples, rate, rows):
        pieces = samples[: len(samples) // (rate // 5) * (rate // 5)].reshape(-1, rate // 5)
        quiet = pieces[np.diff(pieces).std(axis=1).argmin()]
        for row in rows:
            if row.label == label:
                cut = samples[round(row.onset * rate) : round(row.offset * rate)]
                cut[:] = np.resize(quiet, len(cut))
        return samples, [row for row in rows if row.label != label]

    return change


def altered(folder, target, change):
    target.mkdir(parents=True)
    for file in sorted(folder.glob("*.flac")):
        samples, rate = soundfile.read(file)
        samples, rows = change(samples, rate, read_annotation(file.with_suffix(".csv")))
        soundfile.write(target / f"{file.stem}.wav", samples, rate, "FLOAT")
        write_table(target / f"{file.stem}.csv", rows)
    return target

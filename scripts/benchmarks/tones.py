"""The paper's stimuli as audio: tones found, onset error, and detection lag beside the symbolic run."""

from itertools import product

import numpy as np

from echoic.blocks import Origin, Row
from scripts.benchmarks.common import show
from support.inputs import events_of, heard, paper_trials, tone_audio
from support.rig import of_type

TRIALS = 100


def mean_lag(trials, runs):
    first = [(trial, of_type(events, "change")[:1]) for trial, events in zip(trials, runs, strict=True)]
    lags = [found[0]["index"] + 1 - trial["transition"] - trial["cycle"] for trial, found in first if found]
    return float(np.mean([lag for lag in lags if 1 <= lag <= 49]))


def main():
    everything = paper_trials()
    for milliseconds, rate, snr_db in product((25, 50, 75), (44100, 48000), (None, 20)):
        step = milliseconds / 1000
        trials = [trial for trial in everything if trial["tone_ms"] == milliseconds][::7][:TRIALS]
        runs, symbolic, errors, delays, right = [], [], [], [], 0
        for seed, trial in enumerate(trials):
            symbols = trial["symbols"]
            runs.append(heard(tone_audio(symbols, step, rate, snr_db, seed), "tones", rate, seed=seed))
            rows = [Row(place * step, None, str(symbol)) for place, symbol in enumerate(symbols)]
            symbolic.append(events_of(rows, "tones", Origin("table", "table"), seed=seed))
            tones = {round(tone["onset"] / step): tone for tone in of_type(runs[-1], "surprise")}
            right += sum(
                place in tones and tones[place]["label"] == row.label for place, row in enumerate(rows)
            )
            errors += [abs(tone["onset"] - place * step) for place, tone in tones.items()]
            delays += [tone["decided"] - place * step for place, tone in tones.items()]
        played = sum(len(trial["symbols"]) for trial in trials)
        show(
            f"{milliseconds} ms, {rate} Hz, SNR {snr_db}",
            played=played,
            right=right,
            reported=sum(len(of_type(events, "surprise")) for events in runs),
            onset_error_ms=1000 * float(np.median(errors)),
            decided_ms=1000 * float(np.median(delays)),
            lag=mean_lag(trials, runs),
            symbolic_lag=mean_lag(trials, symbolic),
        )


if __name__ == "__main__":
    main()

"""The three experiments of Harrison, Bianco, Chait and Pearce (2020), and a test of long-term memory.

It prints the figures and draws docs/paper.png. Run it as `python -m scripts.reproduce_paper`.
"""

import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize_scalar

import echoic
from echoic.config.presets import PAPER_MODELS
from echoic.events import Surprise
from echoic.offline.experiments.tuning import corpus_loss, cross_entropies, tune
from scripts.benchmarks.common import median_seconds, show
from support.inputs import paper_trials
from support.paper_data import chord_settings, chords, rows
from support.shared_data import SHARED

BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
R_CHORDS = """
d <- read.csv("{file}"); m <- ppm::new_ppm_decay({size}, order_bound = 4, ltm_half_life = {half_life})
cat(system.time(for (p in split(d, d$piece)) ppm::model_seq(m, p$symbol + 1L, time = p$time))[[1]])
"""


def switching_sequence(rng, length=500):
    def transitions():
        return (rng.dirichlet([0.1] * 5, 5) + rng.dirichlet([0.1] * 5)) / 2

    table = transitions()
    symbols = [np.searchsorted(np.linalg.matrix_power(table, 500)[0].cumsum()[:-1], rng.random())]
    for switch, chance in rng.random((length - 1, 2)):
        table = transitions() if switch < 0.01 else table
        symbols.append(np.searchsorted(table[symbols[-1]].cumsum()[:-1], chance))
    return np.array(symbols)


def experiment_1(axes):
    rng = np.random.default_rng(0)
    training, testing = ([switching_sequence(rng) for _ in range(500)] for _ in range(2))

    def accuracies(sequences, half_life):
        models = (echoic.PPMDecay(5, order_bound=1, ltm_half_life=half_life) for _ in sequences)
        heard = (
            m.model_sequence(s, np.arange(len(s)), distribution=True)
            for m, s in zip(models, sequences, strict=True)
        )
        return np.array(
            [100 * np.mean(h.distribution.argmax(axis=1) == s) for h, s in zip(heard, sequences, strict=True)]
        )

    half_life = float(
        np.exp(minimize_scalar(lambda x: -accuracies(training, np.exp(x)).mean(), bounds=(0, 6)).x)
    )
    plain, decaying = accuracies(testing, 1e80), accuracies(testing, half_life)
    show(
        "1: median accuracy, %",
        no_decay=np.median(plain),
        decay=np.median(decaying),
        fitted_half_life=half_life,
    )
    axes.hist(decaying - plain, 30, color=BLUE)
    axes.set(title="1: changing statistics", xlabel="Accuracy gained by decay (points)", ylabel="Sequences")


def experiment_2(axes):
    published = rows("chords/published.csv")
    for place, row in enumerate(rows("chords/parameters.csv")):
        trials, settings = chords(row["corpus"]), chord_settings(row)
        ours = cross_entropies(trials, settings, no_repeats=True)
        theirs = [
            float(r["cross_entropy"])
            for r in published
            if (r["corpus"], r["model"]) == (row["corpus"], row["model"])
        ]
        figures = {"worst_difference": float(np.abs(ours - theirs).max()), "bits": f"{ours.mean():.6f}"}
        if free := {"decay": ["ltm_half_life"], "decay-asymptote": ["ltm_half_life", "ltm_asymptote"]}.get(
            row["model"]
        ):
            tuned = tune(corpus_loss(trials, no_repeats=True), chord_settings(row, ("alphabet_size",)), free)
            figures |= {
                "tuned_bits": f"{tuned.loss:.6f}",
                "gain": ours.mean() - tuned.loss,
                **tuned.parameters,
            }
        if row["model"] == "decay" and shutil.which("Rscript"):
            script = R_CHORDS.format(
                file=SHARED / f"data/chords/{row['corpus']}.csv",
                size=row["alphabet_size"],
                half_life=row["ltm_half_life"],
            )
            if (peer := subprocess.run(["Rscript", "-e", script], capture_output=True)).returncode == 0:
                seconds = median_seconds(partial(cross_entropies, trials, settings, no_repeats=True))
                figures["times_faster_than_r"] = float(peer.stdout) / seconds
        show(f"2: {row['corpus']}, {row['model']}", **figures)
        axes.bar(
            place + place // 3,
            ours.mean(),
            color=(ORANGE, BLUE, GREEN)[place % 3],
            label=row["model"] if place < 3 else None,
        )
    axes.set(
        title="2: chords",
        ylabel="Cross-entropy (bits a chord)",
        xticks=(1, 5, 9),
        xticklabels=("popular", "jazz", "Bach"),
        ylim=(0, 12),
    )
    axes.legend(loc="upper left")


def mean_lags(name, trials, table):
    """For each cycle and tone length, the mean lag and its standard error."""
    results = echoic.model_trials(table, name)
    found = results["detection"] == 1
    lags = {}
    for number, position in zip(results["trial"][found], results["position"][found], strict=True):
        trial = trials[number]
        if 1 <= (lag := position - trial["transition"] - trial["cycle"]) <= 49:
            lags.setdefault((trial["cycle"], trial["tone_ms"]), []).append(lag)
    return np.array(
        [(np.mean(lags[key]), np.std(lags[key], ddof=1) / np.sqrt(len(lags[key]))) for key in sorted(lags)]
    ).T


def tone_table(trials):
    return {
        "trial": np.repeat(np.arange(len(trials)), [len(trial["symbols"]) for trial in trials]),
        "onset_s": np.concatenate(
            [np.arange(len(trial["symbols"])) * trial["tone_ms"] / 1000 for trial in trials]
        ),
        "label": np.concatenate([trial["symbols"] for trial in trials]),
    }


def experiment_3(axes):
    trials, listeners = paper_trials(), [float(row["mean_lag"]) for row in rows("tones/listeners.csv")]
    table, start = tone_table(trials), time.perf_counter()
    lags = {name: mean_lags(name, trials, table) for name in PAPER_MODELS}
    show("3: six models", trials=len(trials), seconds=time.perf_counter() - start)
    for name, (means, errors) in lags.items():
        theirs, their_errors = np.array(
            [(row["mean_lag"], row["se"]) for row in rows("tones/published.csv") if row["model"] == name],
            float,
        ).T
        show(
            f"3: {name}",
            differences=(means - theirs).round(3).tolist(),
            worst_in_standard_errors=float(np.max(np.abs(means - theirs) / np.hypot(errors, their_errors))),
            correlation_with_listeners=np.corrcoef(means, listeners)[0, 1],
        )
    for name, colour in (("no-decay", ORANGE), ("buffer-15", BLUE)):
        axes.plot(lags[name][0], "-o", color=colour, label=name)
    axes.plot(listeners, "s", color="black", label="listeners")
    conditions = [f"{cycle}×{length}" for cycle in (10, 20) for length in (25, 50, 75)]
    axes.set(
        title="3: tone patterns",
        xlabel="Cycle (tones) × tone length (ms)",
        ylabel="Lag (tones)",
        xticks=range(6),
        xticklabels=conditions,
    )
    axes.legend()


def long_term_memory():
    files, bits = sorted((SHARED / "data/music/melodies").iterdir()), []
    with tempfile.TemporaryDirectory() as folder:
        for fold in range(4):
            echoic.fit(
                [file for file in files if file not in files[fold::4]], echoic.load_settings("midi")
            ).save(model := Path(folder, "model"))
            events = echoic.analyse(files[fold::4], echoic.load_settings("midi", None, {"model": model}))
            results = (event.ppm for event in events if isinstance(event, Surprise))
            bits += [
                (r.short_term_information_content, r.long_term_information_content, r.information_content)
                for r in results
            ]
    show(
        "held-out folk melodies, bits a note",
        **dict(zip(("short_term", "long_term", "both"), np.mean(bits, axis=0), strict=True)),
    )


if __name__ == "__main__":
    figure, panels = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
    for experiment, panel in zip((experiment_1, experiment_2, experiment_3), panels, strict=True):
        experiment(panel)
    long_term_memory()
    figure.savefig(Path(__file__).parents[1] / "docs/paper.png", dpi=90)

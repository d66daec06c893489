"""Draws docs/delay-against-false-alarms.png: the default detector beside the paper's recipe."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from scripts.benchmarks.changes import false_alarms, planted
from scripts.benchmarks.common import FINCHES, show

CHANGE, SEEDS, LENGTH = "10% of labels become random", 6, 20_000
PLAIN = {"change.method": "plain", "ppm.named": "buffer-15"}
METHODS = {
    "echoic's default": ({}, (100, 1e3, 1e4, 3e5)),
    "the paper's recipe": (PLAIN, (1e4, 1e6, 1e9, 1e12)),
}


def point(overrides):
    runs = [(bird, seed) for bird in FINCHES for seed in range(SEEDS)]
    alarms, syllables = np.sum([false_alarms(*run, overrides, LENGTH) for run in runs], axis=0)
    delays = [planted(bird, CHANGE, seed, overrides, 2000)[0] for bird, seed in runs]
    return int(alarms), int(syllables), float(np.median(delays))


def main():
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    with ProcessPoolExecutor() as pool:
        for (name, (overrides, budgets)), colour in zip(METHODS.items(), ("#0072b2", "#d55e00"), strict=True):
            alarms, syllables, delays = np.array(
                list(pool.map(point, [overrides | {"change.budget": b} for b in budgets]))
            ).T
            show(
                name, budgets=budgets, alarms=alarms.tolist(), syllables=syllables[0], delays=delays.tolist()
            )
            rates = 1e4 * np.maximum(alarms, 1) / syllables
            axes.plot(rates, delays, "-o", color=colour, label=name)
            axes.plot(rates[alarms == 0], delays[alarms == 0], "o", color=colour, markerfacecolor="white")
    axes.set(xscale="log", ylim=(0, None), title=f"Bengalese finches: {CHANGE}")
    axes.set_xlabel("False alarms per 10,000 syllables (open circle: none seen, drawn as one)")
    axes.set_ylabel("Median delay to the next alarm (syllables)")
    axes.legend()
    figure.savefig(Path(__file__).parents[2] / "docs/delay-against-false-alarms.png", dpi=100)


if __name__ == "__main__":
    main()

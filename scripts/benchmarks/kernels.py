"""Time PPM-Decay and Mann-Whitney side by side with R's `ppm` and `cpm`, where those are installed.

Both sides get the same inputs and make a fresh model for each run. Times are CPU time, the median of
several rounds, after compilation:

    python -m scripts.benchmarks.kernels
"""

import argparse
import shutil
import statistics
import subprocess
import time
import tracemalloc

import numpy as np

from echoic.detectors.mann_whitney import MannWhitney
from echoic.models.ppm_decay import PPMDecay
from support.ppm_decay_cases import PAPER_MODEL

# The paper's 15-item model hears 50 ms tones.
ALPHABET_SIZE = 20
INTERVAL = 0.05
ARL0 = 10_000
BLOCK = 20_000
ROUNDS = 5
ROUND_SECONDS = 0.3

R_TIMER = """
if (!requireNamespace("{package}", quietly = TRUE)) quit(status = 3)
x <- scan("stdin", quiet = TRUE)
{setup}
run <- function() {call}
cpu <- function() sum(proc.time()[1:2])
invisible(run())
cat(median(replicate({rounds}, {{
  start <- cpu(); runs <- 0
  while (cpu() - start < {seconds}) {{ run(); runs <- runs + 1 }}
  (cpu() - start) / runs
}})))
"""


def our_seconds(run):
    run()
    rounds = []
    for _ in range(ROUNDS):
        start, runs = time.process_time(), 0
        while (elapsed := time.process_time() - start) < ROUND_SECONDS:
            run()
            runs += 1
        rounds.append(elapsed / runs)
    return statistics.median(rounds)


def r_seconds(package, call, data, setup=""):
    """None if R or the package is absent."""
    if not shutil.which("Rscript"):
        return None
    code = R_TIMER.format(package=package, setup=setup, call=call, rounds=ROUNDS, seconds=ROUND_SECONDS)
    numbers = "\n".join(map(repr, data.tolist()))
    done = subprocess.run(["Rscript", "-e", code], input=numbers, capture_output=True, text=True, check=False)
    if done.returncode == 3:
        return None
    if done.returncode:
        raise RuntimeError(f"R failed: {done.stderr}")
    return float(done.stdout)


def r_ppm_seconds(symbols):
    arguments = ", ".join(f"{name} = {str(value).upper()}" for name, value in PAPER_MODEL.items())
    model = f"ppm::new_ppm_decay({ALPHABET_SIZE}, {arguments})"
    call = f"ppm::model_seq({model}, symbols, time = times, return_distribution = FALSE)"
    setup = f"symbols <- as.integer(x) + 1L; times <- (seq_along(x) - 1) * {INTERVAL}"
    return r_seconds("ppm", call, symbols, setup)


def report(label, count, ours, theirs, target):
    line = f"{label:<44}{ours / count * 1e6:9.3f} µs"
    if theirs is None:
        print(f"{line}   R's package is not installed")
    else:
        print(f"{line}   R {theirs / count * 1e6:9.3f} µs   {theirs / ours:7.1f}×   target {target}×")


def compare_ppm(rng):
    for count, target in ((150, 15), (BLOCK, 200)):
        symbols, times = rng.integers(ALPHABET_SIZE, size=count), np.arange(count) * INTERVAL
        theirs = r_ppm_seconds(symbols)
        report(f"PPM-Decay, {count:,} events", count, sequence_seconds(symbols, times), theirs, target)
        if count == 150:
            report("PPM-Decay, 150 calls of update", count, update_seconds(symbols, times), theirs, 2)


def sequence_seconds(symbols, times):
    return our_seconds(lambda: PPMDecay(ALPHABET_SIZE, **PAPER_MODEL).model_sequence(symbols, times))


def update_seconds(symbols, times):
    events = list(zip(symbols.tolist(), times.tolist(), strict=True))

    def run():
        model = PPMDecay(ALPHABET_SIZE, **PAPER_MODEL)
        for symbol, onset in events:
            model.update(symbol, onset)

    return our_seconds(run)


def quiet_values(rng, count):
    """Well clear of an alarm, since a restart would shorten the work, and `cpm` stops at the first."""
    while True:
        values = rng.normal(size=count)
        if not MannWhitney(ARL0 / 3).scan(values):
            return values


def compare_mann_whitney(rng):
    values = quiet_values(rng, 2_000)
    call = (
        f'stopifnot(!cpm::detectChangePoint(x, "Mann-Whitney", ARL0 = {ARL0}, startup = 20)$changeDetected)'
    )
    theirs = r_seconds("cpm", call, values)
    report(
        "Mann-Whitney, 2,000 values",
        len(values),
        our_seconds(lambda: MannWhitney(ARL0).scan(values)),
        theirs,
        5,
    )
    for count in (20_000, 200_000):
        stream = rng.normal(size=count)
        seconds = our_seconds(lambda stream=stream: MannWhitney(1e9, window=500).scan(stream))
        print(f"{f'Mann-Whitney, window 500, {count:,} values':<44}{seconds / count * 1e6:9.3f} µs")


def blocks(rng, events):
    for first in range(0, events, BLOCK):
        yield rng.integers(ALPHABET_SIZE, size=BLOCK), (first + np.arange(BLOCK)) * INTERVAL


def block_seconds(model, block):
    start = time.process_time()
    model.model_sequence(*block)
    return time.process_time() - start


def endless_stream(rng, events):
    """The end of a long run, against a fresh model's first 20,000 events and against its next 20,000.

    They take turns, so that all meet the same machine load.
    """
    model, seconds = PPMDecay(ALPHABET_SIZE, **PAPER_MODEL), []
    for symbols, times in blocks(rng, events):
        fresh = PPMDecay(ALPHABET_SIZE, **PAPER_MODEL)
        earlier = (rng.permutation(symbols), times - BLOCK * INTERVAL)
        turns = ((fresh, earlier), (fresh, (symbols, times)), (model, (symbols, times)))
        seconds.append([block_seconds(*turn) for turn in turns])
    first, second, last = np.mean(seconds[-max(1, len(seconds) // 10) :], axis=0)
    print(f"{f'PPM-Decay, last tenth of {events:,} events':<44}{last / BLOCK * 1e6:9.3f} µs")
    for label, base in ((f"the first {BLOCK:,}", first), (f"the {BLOCK:,} after those", second)):
        print(f"{f'  against {label}':<44}{base / BLOCK * 1e6:9.3f} µs   ratio {last / base:.3f}   target 1")


def memory_use(rng, events):
    """In a run of its own, because tracing slows allocation."""
    tracemalloc.start()
    model = PPMDecay(ALPHABET_SIZE, **PAPER_MODEL)
    for number, block in enumerate(blocks(rng, events), start=1):
        model.model_sequence(*block)
        del block
        if number in (1, 5, 50) or number * BLOCK >= events:
            held = tracemalloc.get_traced_memory()[0]
            print(
                f"{f'PPM-Decay, memory after {number * BLOCK:,}':<44}{held / 1e6:9.3f} MB"
                f"   {model.contexts:,} contexts, {model.evictions:,} evictions"
            )
    tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=10_000_000, help="length of the long run")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    print("Time per event or value")
    compare_ppm(rng)
    compare_mann_whitney(rng)
    endless_stream(rng, options.events)
    memory_use(rng, options.events)


if __name__ == "__main__":
    main()

"""Commands for experiments on expectation."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from echoic.cli.common import Assignments, Config, Preset, print_table, settings_from

TrialTable = Annotated[
    Path, typer.Argument(metavar="TABLE", help="With the columns trial, onset_s and label.")
]


def trials(
    table: TrialTable, preset: Preset = None, config: Config = None, assignments: Assignments = None
) -> None:
    """Model each trial of a table, and print a row for each sound as CSV."""
    settings = settings_from(preset, config, assignments, usual="tones")
    from echoic.offline.experiments.trials import model_trials

    columns = model_trials(table, settings)
    print_table(list(columns), zip(*(column.tolist() for column in columns.values()), strict=True))


def tune(
    table: TrialTable,
    free: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A parameter to fit; repeatable. Default: ltm_half_life."),
    ] = None,
    lags: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Fit these: trial, condition, from and lag.")
    ] = None,
    no_repeats: Annotated[bool, typer.Option("--no-repeats", help="No symbol can follow itself.")] = False,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Fit the decay kernel for cross-entropy on a corpus, or to listeners' lags. Prints JSON."""
    settings = settings_from(preset, config, assignments, usual="tones" if lags else "midi")
    from echoic.cli.progress import stages
    from echoic.offline.experiments import tuning

    objective = tuning.lag_loss(table, lags) if lags else tuning.corpus_loss(table, no_repeats=no_repeats)
    with stages() as progress:
        progress("Fitting", 0.0)
        result = tuning.tune(objective, settings, free or ["ltm_half_life"], partial(progress, "Fitting"))
    print(json.dumps(result._asdict(), indent=2))


def synth(
    kind: Annotated[Literal["random", "regular", "transition", "step"], typer.Argument()],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="NAME.wav, .flac or .mid. The truth goes to NAME.csv.")
    ],
    count: Annotated[int, typer.Option("--trials", min=1, max=10_000)] = 1,
    before: Annotated[int, typer.Option(min=1, max=10_000, help="Tones in the first part.")] = 100,
    after: Annotated[int, typer.Option(min=0, max=10_000, help="Tones in the second part.")] = 40,
    cycle: Annotated[int, typer.Option(min=2, help="Tones in a cycle.")] = 10,
    tone_ms: Annotated[float, typer.Option(min=10, max=10_000)] = 50,
    rate: Annotated[int, typer.Option(min=8000, max=384_000)] = 48_000,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Write tone sequences like the paper's, from tones.frequencies and the seed."""
    settings = settings_from("tones", config, assignments)
    import numpy as np

    from echoic.offline.experiments.stimuli import trial_symbols
    from echoic.offline.experiments.synth import write_trials

    rng, pool = np.random.default_rng(settings.seed), settings.tones.frequencies
    made = [(trial_symbols(kind, before, after, cycle, rng, len(pool)), before) for _ in range(count)]
    print(out, write_trials(out, made, pool, tone_ms / 1000, rate), sep="\n")

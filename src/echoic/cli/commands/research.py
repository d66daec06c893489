"""Commands for experiments on expectation."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from echoic.cli.common import Assignments, Config, Preset, print_table, settings_from
from echoic.errors import SettingsError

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
    kind: Annotated[
        Literal["random", "regular", "transition", "step", "oddball", "roving", "local-global"],
        typer.Argument(),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="NAME.wav, .flac or .mid. The truth goes to NAME.csv.")
    ],
    count: Annotated[int, typer.Option("--trials", min=1, max=10_000)] = 1,
    before: Annotated[int, typer.Option(min=1, max=10_000, help="Tones in the first part.")] = 100,
    after: Annotated[int, typer.Option(min=0, max=10_000, help="Tones in the second part.")] = 40,
    cycle: Annotated[int, typer.Option(min=2, help="Tones in a cycle.")] = 10,
    tone_ms: Annotated[float, typer.Option(min=10, max=10_000)] = 50,
    length: Annotated[
        int, typer.Option("--count", min=20, max=100_000, help="A block's tones, or groups.")
    ] = 300,
    interval_ms: Annotated[
        float | None,
        typer.Option(min=20, max=60_000, help="Between a block's onsets. Default: 500, or in groups 150."),
    ] = None,
    deviant: Annotated[
        Literal["frequency", "duration", "level", "timing", "omission"], typer.Option(help="For oddball.")
    ] = "frequency",
    share: Annotated[
        float, typer.Option(min=0, max=0.33, help="Of a block's tones or groups that deviate.")
    ] = 0.15,
    rate: Annotated[int, typer.Option(min=8000, max=384_000)] = 48_000,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Write the paper's tone sequences, or a block of spaced tones, from tones.frequencies and the seed."""
    settings = settings_from("tones", config, assignments)
    import numpy as np

    from echoic.offline.experiments.stimuli import trial_symbols
    from echoic.offline.experiments.synth import write_trials

    rng, pool = np.random.default_rng(settings.seed), settings.tones.frequencies
    if kind in ("oddball", "roving", "local-global"):
        from echoic.offline.experiments import oddballs

        interval = interval_ms or (150 if kind == "local-global" else 500)
        if count > 1 or len(pool) < 2 or tone_ms > (1 - oddballs.EARLIER) * interval:
            raise SettingsError(
                "a block is one trial, of two tones or more that fill at most 0.8 of --interval-ms"
            )
        design = oddballs.Design(length, tone_ms / 1000, interval / 1000, share, len(pool))
        make = {"roving": oddballs.roving, "local-global": oddballs.local_global}.get(kind)
        tones = make(design, rng) if make else oddballs.oddball(design, deviant, rng)
        print(out, oddballs.write_block(out, tones, pool, rate), sep="\n")
        return
    made = [(trial_symbols(kind, before, after, cycle, rng, len(pool)), before) for _ in range(count)]
    print(out, write_trials(out, made, pool, tone_ms / 1000, rate), sep="\n")

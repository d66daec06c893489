"""Commands that work on recordings."""

import json
import sys
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from echoic.cli.common import Assignments, Config, Model, Paths, Preset, State, StreamName, settings_from
from echoic.errors import InputError, SettingsError
from echoic.formats.writing import drafted

Continuous = Annotated[
    bool, typer.Option("--continuous", help="Carry the models on from one file to the next.")
]


def analyse(
    paths: Paths,
    preset: Preset = None,
    model: Model = None,
    continuous: Continuous = False,
    stream: StreamName = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes. Default: all cores for an archive.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="A Dask cluster that sees the same files.")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep each file's events here, and reuse those kept.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Print the events of recordings, MIDI files or tables as JSON Lines. Rules are only rehearsed."""
    settings = settings_from(preset, config, assignments, {"model": model, "stream": stream})
    if continuous and (scheduler or resume or (jobs or 1) > 1):
        raise SettingsError(
            "--continuous takes the files one after another: leave out --jobs, --scheduler and --resume"
        )
    from echoic.cli.analysis import print_events

    print_events(paths, settings, continuous=continuous, jobs=jobs, scheduler=scheduler, resume=resume)


def annotate(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to write. No file there is ever replaced.")
    ],
    kind: Annotated[
        Literal["csv", "das", "audacity", "raven", "textgrid", "notmat"], typer.Option("--format")
    ] = "csv",
    preset: Preset = None,
    model: Model = None,
    continuous: Continuous = False,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Write each recording's model-labelled sounds as an annotation, or convert annotations."""
    settings = settings_from(preset, config, assignments, {"model": model}, usual="birdsong")
    from echoic.cli.progress import SkippedFiles, tracked
    from echoic.errors import EchoicError
    from echoic.formats.annotations import is_part, rows_of, write_annotation
    from echoic.formats.files import recordings
    from echoic.offline.analyse import whole_files

    with SkippedFiles() as skipped:
        files = tracked(recordings(paths, settings.input, by_time=continuous), "Labelling")
        for path, origin, events, *_ in whole_files(
            files, settings, continuous=continuous, on_error=skipped.add
        ):
            try:
                beside = path.parent.parent if is_part(path) else path.parent
                within = next((beside.relative_to(top) for top in paths if beside.is_relative_to(top)), "")
                print(write_annotation(path, rows_of(events, origin), origin.rate, kind, out / within))
            except EchoicError as error:
                skipped.add(error)


def calibrate(
    paths: Paths,
    preset: Preset = None,
    model: Model = None,
    sounds: Annotated[int, typer.Option(min=1, max=10**8, help="Unchanging sounds to simulate.")] = 200_000,
    runs: Annotated[int, typer.Option(min=1, max=10**4, help="Trials of each kind of change.")] = 20,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """From baseline recordings, estimate false alarms and delays to detection, as JSON."""
    settings = settings_from(preset, config, assignments, {"model": model}, usual="birdsong")
    from echoic.cli.progress import SkippedFiles, stages
    from echoic.offline.calibration.calibrate import calibrate as simulate

    with SkippedFiles() as skipped:
        with stages() as progress:
            result = simulate(
                paths, settings, sounds=sounds, runs=runs, progress=progress, on_error=skipped.add
            )
        print(json.dumps(result, indent=2))


def export(
    events: Annotated[
        Path | None, typer.Argument(metavar="[EVENTS.jsonl]", help="Default: the stream's log.")
    ] = None,
    kind: Annotated[
        Literal["csv", "jsonl", "days", "bids", "table", "das", "audacity", "raven", "textgrid", "notmat"],
        typer.Option("--format"),
    ] = "csv",
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="For bids, NAME_events.tsv; for annotations, a folder."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2027-03-01T06:00.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    run: Annotated[str, typer.Option(metavar="ID", help="Only the run whose id starts so.")] = "",
    zero: Annotated[
        float, typer.Option(help="For bids: the stream time at which the recording began.")
    ] = 0.0,
    stream: StreamName = None,
    state: State = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Write logged events and decisions as CSV, JSON Lines, rules' days, BIDS events or annotations."""
    settings = settings_from(None, config, assignments, {"stream": stream, "state": state}, usual="birdsong")
    from echoic.formats import bids, event_lines, event_tables
    from echoic.offline.learning import Learning, write_days
    from echoic.offline.logs import logged_events, logged_rules

    chosen = (event for event in logged_events(events, settings, since, until) if event.run.startswith(run))
    first = list(islice(chosen, 1))
    if run and not first:
        raise InputError(f"there are no events of a run whose id starts with {run}")
    records = chain(first, chosen)
    if kind in ("csv", "jsonl", "days"):
        with ExitStack() as stack:
            file = sys.stdout
            if out:
                file = stack.enter_context(
                    stack.enter_context(drafted(out)).open("w", encoding="utf-8", newline="")
                )
            if kind == "days":
                write_days(records, Learning(logged_rules(events, settings), settings.input.zone), file)
            else:
                (event_tables.write_csv if kind == "csv" else event_lines.write_json_lines)(records, file)
    elif out is None:
        raise SettingsError(f"--format {kind} needs --out")
    elif kind == "bids":
        print(*bids.write_bids(records, out, zero), sep="\n")
    else:
        form = "csv" if kind == "table" else kind
        print(*event_tables.write_annotations(records, form, out, is_live=not events), sep="\n")

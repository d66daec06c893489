"""Commands that work on recordings."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from echoic.cli.common import Assignments, Config, Model, Paths, Preset, StreamName, settings_from

Continuous = Annotated[
    bool, typer.Option("--continuous", help="Carry the models on from one file to the next.")
]


def analyse(
    paths: Paths,
    preset: Preset = None,
    model: Model = None,
    continuous: Continuous = False,
    stream: StreamName = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Print the events of recordings, MIDI files or tables as JSON Lines."""
    settings = settings_from(preset, config, assignments, {"model": model, "stream": stream})
    from echoic.cli.progress import SkippedFiles, tracked
    from echoic.events import to_json_lines
    from echoic.offline.analyse import analyse_in_batches, recordings

    files = tracked(recordings(paths), "Analysing", quiet=sys.stdout.isatty())
    with SkippedFiles() as skipped:
        for batch in analyse_in_batches(files, settings, continuous=continuous, on_error=skipped.add):
            sys.stdout.buffer.write(to_json_lines(batch.events))
        sys.stdout.flush()


def annotate(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where to write. No file there is ever replaced.")
    ],
    kind: Annotated[
        Literal["csv", "audacity", "raven", "textgrid", "notmat"], typer.Option("--format")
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
    from echoic.offline.analyse import events_by_file, recordings
    from echoic.offline.annotation_files import rows_of, write_annotation

    with SkippedFiles() as skipped:
        files = tracked(recordings(paths), "Labelling")
        for path, origin, events in events_by_file(
            files, settings, continuous=continuous, on_error=skipped.add
        ):
            try:
                print(write_annotation(path, rows_of(events, origin), origin.rate, kind, out))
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
    from echoic.offline.calibrate import calibrate as simulate

    with SkippedFiles() as skipped:
        with stages() as progress:
            result = simulate(
                paths, settings, sounds=sounds, runs=runs, progress=progress, on_error=skipped.add
            )
        print(json.dumps(result, indent=2))

"""Commands that work on recordings."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from echoic.cli.common import Assignments, Config, Preset, StreamName, settings_from

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of recordings.")]


def analyse(
    paths: Paths,
    preset: Preset = None,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Carry the models on from one file to the next.")
    ] = False,
    stream: StreamName = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Print the events of recordings, MIDI files or tables as JSON Lines."""
    settings = settings_from(preset, config, assignments, {"stream": stream})
    from echoic.cli.progress import SkippedFiles, tracked
    from echoic.events import to_json_lines
    from echoic.offline.analyse import analyse_in_batches, recordings

    files = tracked(recordings(paths), "Analysing", quiet=sys.stdout.isatty())
    with SkippedFiles() as skipped:
        for batch in analyse_in_batches(files, settings, continuous=continuous, on_error=skipped.add):
            sys.stdout.buffer.write(to_json_lines(batch))
        sys.stdout.flush()

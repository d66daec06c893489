"""The command line. It loads nothing heavy until a command runs, which keeps `--help` quick."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from echoic.cli.commands import birds, live, recordings, reference, report, research, target
from echoic.cli.common import complain
from echoic.errors import EchoicError

app = typer.Typer(
    help="Listen to sound or MIDI, and report surprise and regime changes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(live.demo, live.devices, live.run, live.latency),
    *(recordings.analyse, recordings.annotate, recordings.calibrate, recordings.export, report.report),
    *(
        birds.fit,
        birds.labels,
        target.target,
        birds.evaluate,
        birds.agreement,
        birds.context_test,
        birds.compare,
    ),
    *(research.trials, research.tune, research.synth),
    *(reference.settings, reference.schema),
):
    app.command(cls=birds.FitCommand if command is birds.fit else None)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("echoic", version("echoic"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line, with any presets that have been registered."""
    # The matrices here are small: more threads would only spin, and compete with capture.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Numba loads a great many objects and no garbage: searching them would take a quarter of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("echoic: %(message)s"))
    logging.getLogger("echoic").addHandler(handler)
    logging.getLogger("echoic").setLevel(logging.INFO)
    try:
        app(prog_name="echoic")
    except EchoicError as error:
        complain(error)
        sys.exit(1)
    except OSError as error:
        complain(f"{error.strerror or error}: {error.filename or 'while reading or writing'}")
        sys.exit(1)

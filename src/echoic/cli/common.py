"""The options that every command takes, and how commands speak to the user."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from echoic.errors import OutputError
from echoic.formats.cells import write_table

if TYPE_CHECKING:
    from echoic.config.settings import Settings

Preset = Annotated[str | None, typer.Option(metavar="NAME", help="tones, music, midi or birdsong.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="A settings file.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change one setting; repeatable."),
]
State = Annotated[Path | None, typer.Option(metavar="DIR", help="Where logs and checkpoints are kept.")]
Model = Annotated[Path | None, typer.Option(metavar="FILE", help="A model that `echoic fit` made.")]
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, or folders of recordings.")]
StreamName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The stream's name in events and topics.")
]


def settings_from(
    preset: str | None,
    config: Path | None,
    assignments: list[str] | None,
    options: dict[str, Any] | None = None,
    usual: str | None = None,
) -> "Settings":
    """`usual` is the preset of a command that needs none to be named."""
    from echoic.config.load import load_settings

    return load_settings(preset, config, overrides_from(assignments, options or {}), usual)


def check_settings(config: Path | None, assignments: list[str] | None) -> None:
    """For commands that no setting affects: a script may pass the same ones to all, and hears of a fault."""
    if config or assignments:
        first_stream(config, assignments)


def first_stream(config: Path | None, assignments: list[str] | None) -> "Settings":
    from echoic.config.load import load_streams

    return load_streams(None, config, overrides_from(assignments, {}), "birdsong")[0]


def overrides_from(assignments: list[str] | None, options: dict[str, Any]) -> dict[str, Any]:
    """`options` are the settings that have a flag of their own; None means that it was not given."""
    from echoic.config.load import parse_assignment

    given = {key: value for key, value in options.items() if value is not None}
    return dict(map(parse_assignment, assignments or ())) | given


def check_folder_of(path: Path) -> None:
    if not path.parent.is_dir():
        raise OutputError(f"cannot write {path}: there is no folder {path.parent}")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_table(sys.stdout, columns, rows)


def complain(problem: object) -> None:
    print("echoic:", *str(problem).splitlines(), file=sys.stderr)

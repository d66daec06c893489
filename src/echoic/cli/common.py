"""The options that every command takes, and how commands speak to the user."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from echoic.config.settings import Settings

Preset = Annotated[str | None, typer.Option(metavar="NAME", help="tones, music, midi or birdsong.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE.toml", help="A settings file.")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Change one setting; repeatable."),
]
StreamName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The stream's name in events and topics.")
]


def settings_from(
    preset: str | None,
    config: Path | None,
    assignments: list[str] | None,
    options: dict[str, Any] | None = None,
) -> "Settings":
    """`options` are the settings that have a flag of their own; None means that it was not given."""
    from echoic.config.load import load_settings, parse_assignment

    given = {key: value for key, value in (options or {}).items() if value is not None}
    return load_settings(preset, config, dict(map(parse_assignment, assignments or ())) | given)


def complain(problem: object) -> None:
    print("echoic:", *str(problem).splitlines(), file=sys.stderr)

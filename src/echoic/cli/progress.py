"""Progress and skipped files, on standard error."""

import sys
from collections.abc import Iterator, Sequence
from typing import Self, TypeVar

import typer
from rich.console import Console
from rich.progress import Progress

from echoic.cli.common import complain
from echoic.errors import EchoicError

Item = TypeVar("Item")


def progress_bar(*, quiet: bool = False) -> Progress:
    hidden = quiet or not sys.stderr.isatty()
    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden)


def tracked(items: Sequence[Item], description: str, *, quiet: bool = False) -> Iterator[Item]:
    with progress_bar(quiet=quiet) as bar:
        yield from bar.track(items, description=description)


class SkippedFiles:
    """Names each file that could not be used, and fails the command once the rest is done."""

    def __init__(self) -> None:
        self._count = 0

    def add(self, error: EchoicError) -> None:
        self._count += 1
        complain(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None and self._count:
            raise typer.Exit(1)

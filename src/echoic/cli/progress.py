"""Progress and skipped files, on standard error."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self, TypeVar

import typer
from rich.console import Console
from rich.progress import Progress, TaskID

from echoic.cli.common import complain
from echoic.errors import EchoicError

Item = TypeVar("Item")


def progress_bar(*, quiet: bool = False) -> Progress:
    hidden = quiet or not sys.stderr.isatty()
    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden)


def tracked(items: Sequence[Item], description: str, *, quiet: bool = False) -> Iterator[Item]:
    with progress_bar(quiet=quiet) as bar:
        yield from bar.track(items, description=description)


@contextmanager
def stages() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that shows how far a named stage has come: as a bar, or in a log as a line a stage."""
    tasks: dict[str, TaskID] = {}
    with progress_bar() as bar:

        def show(stage: str, share: float) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage, total=1)
                if bar.disable:
                    print(f"{stage}...", file=sys.stderr)
            bar.update(tasks[stage], completed=share)

        yield show


class SkippedFiles:
    """Names each file that could not be used, and fails the command once the rest is done."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, error: EchoicError) -> None:
        self.count += 1
        complain(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None and self.count:
            raise typer.Exit(1)

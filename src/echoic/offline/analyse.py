"""Runs recordings through the pipeline as fast as they can be read."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError
from echoic.events import Event
from echoic.stream.pipeline import Pipeline
from echoic.stream.sources.files import RECORDING_SUFFIXES, open_file

Paths = str | Path | Iterable[str | Path]


def recordings(paths: Paths) -> list[Path]:
    """Files as given, and each folder's recordings in name order, subfolders included."""
    found = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in RECORDING_SUFFIXES and not file.name.startswith(".")
        )
        if not inside:
            raise InputError(f"{path} holds no audio or MIDI files; to analyse tables, name each one")
        found += inside
    return found


def analyse(
    paths: Paths,
    settings: Settings,
    *,
    continuous: bool = False,
    on_error: Callable[[EchoicError], None] | None = None,
) -> Iterator[Event]:
    """The events of each file in turn, with fresh models for each unless `continuous`.

    A file that cannot be read raises its error; with `on_error` it is reported there and the rest go on.
    """
    for batch in analyse_in_batches(recordings(paths), settings, continuous=continuous, on_error=on_error):
        yield from batch


def analyse_in_batches(
    files: Iterable[Path],
    settings: Settings,
    *,
    continuous: bool = False,
    on_error: Callable[[EchoicError], None] | None = None,
) -> Iterator[list[Event]]:
    pipeline: Pipeline | None = None
    for path in files:
        try:
            with open_file(path, settings.input) as source:
                if pipeline is None:
                    pipeline = Pipeline(settings, source.origin)
                else:
                    pipeline.switch(source.origin, remember=continuous)
                yield from filter(None, map(pipeline.push, source.blocks()))
        except EchoicError as error:
            if on_error is None:
                raise
            on_error(error)
        if pipeline is not None:
            yield pipeline.finish()
